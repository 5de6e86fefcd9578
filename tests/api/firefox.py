"""Debian's Firefox, kept off the network and driven over WebDriver BiDi.

Playwright needs its own build of Firefox, and Debian has no geckodriver.
"""

import json
import re
import subprocess
from contextlib import asynccontextmanager
from itertools import count

import aiohttp

from tests.support.inprocess import until
from tests.support.nodes import save

PROGRAM = "firefox-esr"
# It can look up no name, which keeps its own services from connecting.
_SETTINGS = {"network.dns.disabled": True, "network.trr.mode": 5}
_FIND = """async (selector, text) => {
  for (let tries = 0; tries < 1500; tries++) {
    const found = [...document.querySelectorAll(selector)].find((e) => e.innerText.includes(text));
    if (found) return found;
    await new Promise((done) => setTimeout(done, 20));
  }
  throw new Error(`No ${selector} says "${text}" in: ${document.body.innerText}`);
}"""


class Tab:
    def __init__(self, socket):
        self._socket, self._ids = socket, count()
        self.logged = []  # script errors, and all that went to the console

    async def open(self):
        await self.send("session.new", capabilities={})
        await self.send("session.subscribe", events=["log.entryAdded"])
        self.context = (await self.send("browsingContext.create", type="tab"))["context"]
        return self

    async def send(self, method, **params):
        await self._socket.send_json({"id": next(self._ids), "method": method, "params": params})
        while (answer := await self._socket.receive_json())["type"] == "event":
            self.logged.append(answer["params"]["text"])
        assert answer["type"] == "success", answer
        return answer["result"]

    async def goto(self, url):
        await self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")

    async def find(self, selector, text=""):
        """Wait for an element that has this text."""
        called = await self.send(
            "script.callFunction",
            functionDeclaration=_FIND,
            arguments=[{"type": "string", "value": value} for value in (selector, text)],
            target={"context": self.context},
            awaitPromise=True,
        )
        assert called["type"] == "success", called["exceptionDetails"]["text"]
        return {"sharedId": called["result"]["sharedId"]}

    async def click(self, selector, text=""):
        origin = {"type": "element", "element": await self.find(selector, text)}
        steps = [{"type": "pointerMove", "origin": origin, "x": 0, "y": 0}]
        steps += [{"type": step, "button": 0} for step in ("pointerDown", "pointerUp")]
        mouse = {"type": "pointer", "id": "mouse", "actions": steps}
        await self.send("input.performActions", context=self.context, actions=[mouse])


@asynccontextmanager
async def firefox(profile):
    settings = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in _SETTINGS.items())
    save(profile / "user.js", "".join(settings))
    command = [PROGRAM, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with (
        (log := profile / "output").open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output) as process,
    ):
        try:
            said = await until(lambda: re.search(r"on (ws://\S+)\n", log.read_text()), seconds=60)
            async with (
                aiohttp.ClientSession() as session,
                session.ws_connect(f"{said[1]}/session") as socket,
            ):
                yield await Tab(socket).open()
        finally:
            process.terminate()
