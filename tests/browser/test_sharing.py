import http.client
import io
import json
import signal
import time

import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect

from ensemble_core.room.door import GUESSES_A_MINUTE
from ensemble_core.ui.session.assets import LIVE_PATH, VISITOR_COOKIE
from tests.browser.driver import (
    PHONE,
    Server,
    board_button,
    download,
    go,
    press,
    score,
    settle,
    upload,
)

SHARE = ("--share", "--address", "127.0.0.1")
SOCKET = {
    "Upgrade": "websocket",
    "Connection": "Upgrade",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "A" * 22 + "==",
}


def ask(server, path, method="GET", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.request(method, path, headers=headers)
    response = connection.getresponse()
    connection.close()
    return response


def keys_of(server):
    return json.loads((server.home / "keys.json").read_text())


def test_nothing_is_served_without_the_code_and_guesses_are_limited(tmp_path):
    with Server(tmp_path, *SHARE) as server:
        for path in (
            "/",
            "/blend",
            "/media/x.csv",
            "/static/x.js",
            "/_stcore/host-config",
        ):
            assert ask(server, path).status == 403
        assert ask(server, "/_stcore/upload_file/a/b", "PUT").status == 403
        for path in ("/_stcore/stream", f"/{LIVE_PATH}"):
            assert ask(server, path, **SOCKET).status == 403
        code = keys_of(server)["join_code"]
        entered = ask(server, f"/blend?example=concrete&code={code.lower()}")
        assert entered.getheader("location") == "./blend?example=concrete"
        cookie = entered.getheader("set-cookie").split(";")[0]
        assert ask(server, "/_stcore/stream", Cookie=cookie, **SOCKET).status == 101
        assert {ask(server, f"/?code=wrong{n}").status for n in range(GUESSES_A_MINUTE)} == {403}
        assert ask(server, f"/?code={code}").status == 429
        assert ask(server, f"/?code={code}", Cookie=cookie).status == 303
        assert ask(server, "/", Cookie=cookie).status == 200


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_it_listens_on_loopback_only_and_leaves_no_process_behind(tmp_path, how):
    with Server(tmp_path) as server:
        parent = psutil.Process(server.process.pid)
        assert {one.laddr.ip for one in parent.net_connections() if one.status == "LISTEN"} == {
            "127.0.0.1"
        }
        for path in ("/_stcore/stream", f"/{LIVE_PATH}"):
            assert ask(server, path, Origin="http://127.0.0.2", **SOCKET).status == 403
        while not any(child.nice() > parent.nice() for child in parent.children()):
            time.sleep(0.1)
        children = parent.children()
        parent.send_signal(how)
        server.process.wait(30)
        alive = psutil.wait_procs(children, 15)[1]
        assert [one for one in alive if one.status() != psutil.STATUS_ZOMBIE] == []


def test_a_class_challenge(visit, tmp_path, make_table):
    with (server := Server(tmp_path, *SHARE)):
        keys = keys_of(server)
        host = visit(f"{server.url}/data?code={keys['host_key']}")
        upload(host, "class.csv", make_table().to_csv(index=False).encode())
        go(host, "Room")
        expect(host.get_by_text(keys["join_code"][:4])).to_be_visible()
        press(host, "Start a challenge")
        for nickname, solo, screen in (
            ("**tree**", "Random forest", PHONE),
            ("line", "Linear model", {}),
        ):
            guest = visit(f"{server.url}/room", **screen)
            guest.get_by_label("Join code").fill(keys["join_code"])
            guest.keyboard.press("Enter")
            press(guest, "Open class.csv")
            score(guest)
            board_button(guest, "Solo", solo)
            settle(guest)
            guest.goto(f"{server.url}/check")
            press(guest, "Test rows")
            expect(guest.get_by_text("host has locked")).to_be_visible()
            guest.goto(f"{server.url}/blend")
            press(guest, "Submit this blend")
            expect(guest.get_by_text(f"{solo} 100%")).to_be_visible()
            guest.get_by_label("Nickname").fill(nickname)
            expect(guest.get_by_text("Reveal the test scores")).to_have_count(0)
            press(guest, "Submit my blend")
            expect(guest.get_by_text("is entered")).to_be_visible()
        guest.goto(f"{server.url}/room")
        assert "test" not in pd.read_csv(io.BytesIO(download(guest, "Download the results")))
    with server:
        host.reload()
        guest.goto(f"{server.url}/blend")
        score(guest)
        press(host, "Reveal the test scores")
        press(host, "End the challenge")
        expect(host.get_by_text("wins on the test rows")).to_be_visible()
        expect(guest.get_by_text("The challenge has ended")).to_be_visible()
        expect(host.get_by_role("button", name="Withdraw it")).to_be_hidden()
        results = pd.read_csv(io.BytesIO(download(host, "Download the results")))
    assert set(results["nickname"]) == {"**tree**", "line"}
    assert results["test"].is_monotonic_increasing


def test_a_page_that_the_browser_has_kept_still_sets_the_cookie(server):
    tag = ask(server, "/").getheader("etag")
    again = ask(server, "/", **{"If-None-Match": tag, "Accept": "text/html"})
    assert again.status == 304
    assert VISITOR_COOKIE in again.getheader("set-cookie")


@pytest.mark.parametrize("has_ended", [True, False])
def test_a_withdrawn_table_cannot_be_downloaded_from_an_open_page(
    visit, tmp_path, make_table, has_ended
):
    with (server := Server(tmp_path, *SHARE)):
        keys = keys_of(server)
        host = visit(f"{server.url}/data?code={keys['host_key']}")
        upload(host, "class.csv", make_table().to_csv(index=False).encode())
        go(host, "Room")
        press(host, "Start a challenge" if has_ended else "Just offer it")
        if has_ended:
            press(host, "Reveal the test scores")
            press(host, "End the challenge")
        guest = visit(f"{server.url}/room?code={keys['join_code']}")
        press(guest, "Open class.csv")
        score(guest)
        go(guest, "Predict")
        assert len(pd.read_csv(io.BytesIO(download(guest, "Download CSV")))) == len(make_table())
        downloads = []
        guest.on("download", lambda started: downloads.append(started))
        button = guest.locator("button:visible").filter(has_text="Download CSV")
        # The offer ends between two of the page's own looks at it.
        (tmp_path / "offer.json").write_text("null")
        button.evaluate_all("buttons => buttons.forEach(button => button.click())")
        expect(guest.get_by_text("needs a table")).to_be_visible()
        expect(guest.get_by_text("Your host has withdrawn")).to_be_visible()
        assert downloads == []
