"""The image, the tarball and the .deb, away from the machine that built them."""

import os
import re
import ssl
from types import SimpleNamespace

import pytest
import yaml

from pod.containers import SOCKETS, Image, run, shared_folder, start_container
from support import manifests
from support.certificates import tls_redis
from support.manifests import OURS

ROOTS = "etc/ssl/certs/ca-certificates.crt"


def files_of(image):
    return [path for path in image.root.rglob("*") if path.is_file() and not path.is_symlink()]


def test_the_image_is_small_and_has_one_program(rig, packages):
    # Not the shared copy, to which runc has added mount points.
    image = Image.unpack(packages("*.image.tar"), rig.folder("image"))
    assert sum(path.stat().st_size for path in files_of(image)) <= 45_000_000
    programs = [p.name for p in files_of(image) if os.access(p, os.X_OK) and ".so" not in p.name]
    assert programs == ["dapr-redisstream"]
    assert image.user == "65532:65532"


def test_the_image_has_a_licence_for_each_package(image):
    docs = image.root / "usr/share/doc/dapr-redisstream"
    listed = set(re.findall(r"^(\S+)\t\S+=", (docs / "third-party.txt").read_text(), re.MULTILINE))
    assert listed >= {"libc6", "libstdc++6", "libasio-dev", "ca-certificates"}
    assert listed == {path.stem for path in (docs / "licences").glob("*.txt")}


def test_the_image_resolves_a_name_and_verifies_tls_by_its_roots(
    rig, image, name_server, authority
):
    public = ssl.create_default_context(cafile=image.root / ROOTS)
    assert public.cert_store_stats()["x509_ca"] > 100

    redis = tls_redis(rig, authority, certificate=authority.issue("redis"))
    manifest = shared_folder(rig) / "pubsub.yaml"
    settings = {"redisHost": f"redis:{redis.tls_port}", "enableTLS": True}
    manifest.write_text(yaml.safe_dump(manifests.pubsub(OURS, settings)))

    def check(mounts):
        mounts |= name_server.mounts | {"/in": manifest.parent}
        words = [*image.entrypoint, "check", "/in/pubsub.yaml"]
        return start_container(rig, "check", image, words, mounts=mounts)

    untrusting = check({})
    assert untrusting.wait() != 0
    assert "set caCert to the authority" in untrusting.log()
    assert check({f"/{ROOTS}": authority.path}).wait() == 0


@pytest.fixture
def debian(rig):
    root = rig.folder("debian")
    run("tar", "-C", root, "--exclude=./dev/*", "-xpf", os.environ["DEBIAN_13"])
    assert (root / "etc/debian_version").read_text().startswith("13")
    return Image(root)


def serve_a_message(rig, redis, debian, program):
    """Gives the libraries that the program loaded from outside its own folder."""
    sockets = shared_folder(rig)
    container = start_container(rig, "component", debian, [program], mounts={SOCKETS: sockets})
    container.wait_for_log("is listening")
    daprd = rig.sidecar(OURS, redis, component=SimpleNamespace(socket_folder=sockets))
    subscription = daprd.subscribe("orders")
    daprd.publish("orders", "hello")
    subscription.wait_for("hello")
    foreign = [path for path in container.libraries() if "/lib/dapr-redisstream/" not in path]
    return {re.match(r"[a-z]+", os.path.basename(path))[0] for path in foreign}


def test_the_tarball_needs_only_glibc_on_debian_13(rig, redis, debian, packages):
    folder = debian.root / "opt/any where"
    folder.mkdir()
    run("tar", "-C", folder, "--strip-components=1", "-xf", packages("*.tar.gz"))
    (debian.root / "usr/local/bin/linked").symlink_to("/opt/any where/bin/dapr-redisstream")
    foreign = serve_a_message(rig, redis, debian, "/usr/local/bin/linked")
    assert {"libc"} <= foreign <= {"ld", "libc", "libm", "libresolv"}


def test_the_deb_installs_on_debian_13(rig, redis, debian, packages):
    mounts = {"/our.deb": packages("*.deb")}
    words = ["dpkg", "--force-unsafe-io", "--install", "/our.deb"]
    assert start_container(rig, "dpkg", debian, words, mounts=mounts, read_only=False).wait() == 0
    serve_a_message(rig, redis, debian, "dapr-redisstream")
