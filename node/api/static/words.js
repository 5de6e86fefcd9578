// Numbers and times in words.

export const number = (value) => value.toLocaleString("en");
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const capital = (word) => word[0].toUpperCase() + word.slice(1);
export const now = () => Date.now() / 1000;

export function ago(time) {
  const seconds = now() - time;
  for (const [unit, size] of [
    ["d", 86400],
    ["h", 3600],
    ["min", 60],
  ]) {
    if (seconds >= size) return `${Math.floor(seconds / size)} ${unit} ago`;
  }
  return "just now";
}

const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

// A peer's clock can say anything, and Date refuses the far future.
export const moment = (time) => dates.format(Math.min(Math.max(time, 0), 2 ** 35) * 1000);
