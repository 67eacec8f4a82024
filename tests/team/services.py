"""Real PostgreSQL, Redis and S3 servers on loopback, each in a folder of its own."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import psycopg
import redis

TOOLS = Path(__file__).parents[2] / ".tools"
_port_numbers = count()


def program(name):
    places = [TOOLS / "services/bin", *sorted(Path("/usr/lib/postgresql").glob("*/bin"))[::-1]]
    found = shutil.which(name, path=os.pathsep.join([*map(str, places), os.environ["PATH"]]))
    assert found, f"{name} is not installed. ./deploy/test installs it."
    return found


def free_port():
    """Below the range of outgoing connections, which could take it while its server restarts."""
    while True:
        port = 10_000 + (os.getpid() * 101 + next(_port_numbers)) % 22_000
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


class Service:
    user = None

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="forge-service-"))
        self.port = free_port()
        if self.user:
            shutil.chown(self.folder, self.user)
        self.prepare()
        self.start()

    def prepare(self):
        pass

    def start(self):
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(
                list(map(str, self.command())),
                cwd=self.folder,
                user=self.user,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        deadline = time.monotonic() + 120
        while True:
            try:
                return self.ping()
            except Exception as error:
                alive = self.process.poll() is None and time.monotonic() < deadline
                if not alive:
                    raise RuntimeError((self.folder / "log").read_text()[-3000:]) from error
                time.sleep(0.05)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.stop()
        self.start()

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.remove()


class Postgres(Service):
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.

    def __init__(self, *, durable=False):
        """A crash of the server alone loses nothing either way; `durable` is for timing."""
        self.durable = durable
        super().__init__()

    def prepare(self):
        options = ["-U", "forge", "--auth=trust", "--no-sync", "-E", "UTF8", "--locale=C.UTF-8"]
        command = [program("initdb"), "-D", "data", *options]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, capture_output=True)

    def command(self):
        listening = ["-h", "127.0.0.1", "-p", self.port, "-k", ""]
        return [program("postgres"), "-D", "data", *listening, f"--fsync={int(self.durable)}"]

    def url(self, database):
        return f"postgresql://forge@127.0.0.1:{self.port}/{database}"

    def ping(self):
        psycopg.connect(self.url("postgres"), connect_timeout=5).close()

    def create(self, database):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f'CREATE DATABASE "{database}"')
        return self.url(database)

    def stop(self):
        self.process.send_signal(3)  # an immediate stop: the next start is a crash recovery
        self.process.wait()


class Redis(Service):
    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return [program("redis-server"), "--bind", "127.0.0.1", "--port", self.port, "--save", ""]

    def ping(self):
        with redis.Redis.from_url(self.url) as client:
            client.ping()

    def refuse_writes(self):
        with redis.Redis.from_url(self.url) as client:
            client.config_set("min-replicas-to-write", 1)
            time.sleep(1.5)
            client.config_set("min-replicas-to-write", 0)

    def flush(self):
        with redis.Redis.from_url(self.url) as client:
            client.flushall()


class S3(Service):
    """SeaweedFS. `env` holds the settings that make a bucket of it the store."""

    @property
    def env(self):
        return {
            "FORGE_STORE": "s3://forge/blobs",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": "forge",
            "AWS_SECRET_ACCESS_KEY": "only-for-tests",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def prepare(self):
        key = '{"accessKey": "forge", "secretKey": "only-for-tests"}'
        rights = '["Admin", "Read", "Write", "List"]'
        identity = f'{{"name": "forge", "credentials": [{key}], "actions": {rights}}}'
        (self.folder / "s3.json").write_text(f'{{"identities": [{identity}]}}')
        parts = ("master", "volume", "filer")
        self.ports = [
            f"-{part}.port{kind}={free_port()}" for part in parts for kind in ("", ".grpc")
        ]
        self.ports += [f"-s3.port={self.port}", f"-s3.port.grpc={free_port()}"]
        self.ports += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]

    def command(self):
        return [
            *(program("weed"), "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
            *("-s3", "-s3.config=s3.json", "-master.telemetry=false", "-master.peers=none"),
            *("-volume.max=0", "-master.volumeSizeLimitMB=1024", "-s3.port.iceberg=0", *self.ports),
        ]

    def ping(self):
        import boto3
        from botocore.config import Config

        socket.create_connection(("127.0.0.1", self.port)).close()
        env = self.env
        client = boto3.client(
            "s3",
            env["AWS_DEFAULT_REGION"],
            endpoint_url=env["AWS_ENDPOINT_URL"],
            aws_access_key_id=env["AWS_ACCESS_KEY_ID"],
            aws_secret_access_key=env["AWS_SECRET_ACCESS_KEY"],
            config=Config(retries={"max_attempts": 0}),
        )
        with suppress(
            client.exceptions.BucketAlreadyOwnedByYou, client.exceptions.BucketAlreadyExists
        ):
            client.create_bucket(Bucket="forge")
        client.put_object(Bucket="forge", Key="ready", Body=b"ready")
