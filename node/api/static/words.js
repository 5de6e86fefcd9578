// Numbers and times in words.

export const number = (value) => value.toLocaleString("en");
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const capital = (word) => word[0].toUpperCase() + word.slice(1);
/** Keeps a right-to-left name from reordering the sentence around it, where there is no <bdi>. */
export const apart = (name) => (/[^\0-\u058f]/.test(name) ? `\u2068${name}\u2069` : name);
export const now = () => Date.now() / 1000;

export function ago(time) {
  const seconds = now() - time;
  if (seconds < -60) return moment(time); // by a clock that is ahead
  for (const [unit, size] of [
    ["d", 86400],
    ["h", 3600],
    ["min", 60],
  ]) {
    if (seconds >= size) return `${Math.floor(seconds / size)} ${unit} ago`;
  }
  return "just now";
}

function writer(style) {
  const { format } = new Intl.DateTimeFormat(undefined, style);
  // A peer's clock can say anything, and Date refuses the far future.
  return (time) => format(Math.min(Math.max(time, 0), 2 ** 35) * 1000);
}

export const moment = writer({ dateStyle: "medium", timeStyle: "medium" });
export const clock = writer({ timeStyle: "short" });
const date = writer({ dateStyle: "full" });

export function day(time) {
  const yesterday = new Date().setHours(0, 0, 0, 0) / 1000 - 1;
  const named = { [date(now())]: "Today", [date(yesterday)]: "Yesterday" };
  return named[date(time)] ?? date(time);
}
