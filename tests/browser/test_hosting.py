"""Behind real nginx, with TLS and a sub-path."""

import os
import shutil
import socket
import subprocess
import time
import urllib.error
import urllib.request
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from ensemble_core.ui.session.assets import PLOTLY_FILE
from tests.browser.driver import Server, download, go, upload
from tests.browser.test_sharing import SOCKET, ask, keys_of

STREAMLIT = ("-m", "streamlit", "run", "app.py", "--server.headless=true", "--server.port")
NGINX = """
daemon off; master_process off; pid {folder}/pid; error_log stderr; events {{}}
http {{
  access_log off; client_max_body_size 25m;
  client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
  uwsgi_temp_path {folder}; scgi_temp_path {folder};
  server {{
    listen 127.0.0.1:{port} ssl;
    ssl_certificate {folder}/both.pem; ssl_certificate_key {folder}/both.pem;
    location /lab/ {{
      proxy_pass {upstream}; proxy_http_version 1.1;
      proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection upgrade;
      {headers}
    }}
  }}
}}
"""


@contextmanager
def nginx(folder, port, upstream, headers):
    if not (program := shutil.which("nginx") or shutil.which("/usr/sbin/nginx")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("nginx is not installed.")
    both = folder / "both.pem"
    subprocess.run(
        [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            "-subj",
            "/CN=127.0.0.1",
            "-keyout",
            both,
            "-out",
            both,
        ],
        check=True,
        capture_output=True,
    )
    (folder / "nginx.conf").write_text(
        NGINX.format(folder=folder, port=port, upstream=upstream, headers=headers)
    )
    with subprocess.Popen([program, "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        while process.poll() is None and not (folder / "pid").exists():
            time.sleep(0.02)
        try:
            yield
        finally:
            process.terminate()


@pytest.mark.parametrize(
    ("strips_path", "headers"),
    [
        (True, "proxy_set_header Host $host;"),
        (False, "proxy_set_header Origin http://$proxy_host;"),
    ],
    ids=["path stripped, host without port", "path kept, origin rewritten"],
)
def test_a_room_behind_a_proxy(visit, tmp_path, make_table, strips_path, headers):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"https://127.0.0.1:{port}/lab"
    server = (
        Server(tmp_path, "--public-url", url)
        if strips_path
        else Server(tmp_path, command=STREAMLIT, env={"ENSEMBLE_LAB_PUBLIC_URL": url})
    )
    with server, nginx(tmp_path, port, server.url + "/" * strips_path, headers):
        guest = visit(f"{url}/explain?example=concrete", ignore_https_errors=True)
        guest.get_by_label("Join code").fill(keys_of(server)["join_code"])
        guest.keyboard.press("Enter")
        expect(guest.get_by_text("This prediction")).to_be_visible()
        assert download(guest, "Numbers")
        go(guest, "Data")
        upload(guest, "mine.csv", make_table().to_csv(index=False).encode())
        expect(guest.get_by_text("400 rows")).to_be_visible()
        host = visit(f"{url}/room?code={keys_of(server)['host_key']}", ignore_https_errors=True)
        expect(host.get_by_text(f"Go to {url}")).to_be_visible()
        assert host.get_by_role("img", name="QR code").evaluate(
            "image => image.decode().then(() => image.naturalWidth)"
        )


def test_another_name_is_refused_with_what_to_set(server):
    for headers in ({"Host": "lab.example"}, {"X-Forwarded-For": "127.0.0.2"}):
        request = urllib.request.Request(server.url, headers=headers)
        with pytest.raises(urllib.error.HTTPError) as refusal:
            urllib.request.urlopen(request)
        assert b"ENSEMBLE_LAB_PUBLIC_URL" in refusal.value.read()
        assert ask(server, "/_stcore/stream", **SOCKET | headers).status == 403


@pytest.mark.parametrize(("is_open", "status"), [("", 403), ("1", 101)])
def test_streamlits_own_settings_make_a_room(tmp_path, is_open, status):
    settings = ("--server.allowedHosts=lab.example", "--server.baseUrlPath=lab")
    with Server(
        tmp_path, *settings, command=STREAMLIT, env={"ENSEMBLE_LAB_OPEN": is_open}
    ) as server:
        headers = SOCKET | {"Host": "lab.example", "Origin": "https://lab.example:8443"}
        assert ask(server, "/lab/_stcore/stream", **headers).status == status
        assert (
            ask(
                server, "/lab/_stcore/stream", **headers | {"Origin": "https://other.example"}
            ).status
            == 403
        )
        assert ask(server, f"/lab/{PLOTLY_FILE}", Host="lab.example").status == (
            200 if is_open else 403
        )
