"""`forge mcp` in a process of its own, called by the SDK's client."""

import asyncio
import threading
import zipfile

from mcp import Client, StdioServerParameters

from missions import bundles
from tests.studio.servers import writer
from tests.studio.world import FORGE, GROWTH, QUESTION


def talk(folder, env, conversation):
    async def connected():
        command = StdioServerParameters(command=str(FORGE), args=["mcp"], env=env, cwd=folder)
        async with Client(command) as client:
            return await conversation(client)

    return asyncio.run(connected())


def test_an_assistant_can_ask_look_and_verify_but_decide_nothing(world, lab):
    mission = lab.run("print('accuracy: 0.8')")
    bundles.save(mission, lab.folder / "good.zip")
    (lab.folder / "bad.zip").write_bytes((lab.folder / "good.zip").read_bytes())
    with zipfile.ZipFile(lab.folder / "bad.zip", "a") as altered:
        altered.writestr("extra.txt", "More.")

    async def conversation(client):
        call = client.call_tool
        return [
            await client.list_tools(),
            await call("ask", {"question": QUESTION, "level": "quick", "wait_seconds": 200}),
            await call("mission_status", {"mission_id": str(mission.pk)}),
            await call("verify_bundle", {"path": "good.zip"}),
            await call("verify_bundle", {"path": "bad.zip"}),
            await call("verify_bundle", {"path": "../outside.zip"}),
            await call("run_status", {"run_id": str(mission.pk)}),
            await call("verify_bundle", {"path": "good\0.zip"}),
        ]

    listed, asked, looked, verified, *refused = talk(lab.folder, world.environment(), conversation)

    names = [tool.name for tool in listed.tools]
    assert names == ["ask", "run_status", "mission_status", "verify_bundle"]
    assert GROWTH in asked.structured_content["answer"]
    assert looked.structured_content["verdict"] == "VERIFIED"
    assert verified.structured_content["verdict"] == "VERIFIED"
    reasons = ["ALTERED", "FORGE_REPO_ROOTS", "no run", "path"]
    for result, reason in zip(refused, reasons, strict=True):
        assert result.is_error
        assert reason in result.content[0].text


def test_a_run_outlives_the_assistant_that_asked_for_it(world, tmp_path):
    writing = threading.Event()
    world.model.script["writer"] = [lambda call: writing.set() or call.request.hang(), writer]

    async def ask_and_leave(client):
        asked = {"question": QUESTION, "level": "quick", "wait_seconds": 0}
        run = (await client.call_tool("ask", asked)).structured_content
        assert await asyncio.to_thread(writing.wait, 60)
        return run

    begun = talk(tmp_path, world.environment(), ask_and_leave)
    wanted = {"run_id": begun["run_id"], "wait_seconds": 200}
    ended = talk(tmp_path, world.environment(), lambda c: c.call_tool("run_status", wanted))

    assert begun["answer"] is None
    assert GROWTH in ended.structured_content["answer"]
    assert len(world.model.asked("planner")) == 1
