"""Installs the packages outside the tree, and runs the examples against them."""

import sys
import zipfile

import pytest
from harness import BIN, ENV, ROOT
from packaged import OFFLINE, WHEEL, copy_client, engram, run

BUILD = BIN.parent
EXAMPLES = ROOT / "docs" / "examples"


@pytest.fixture
def git_url(tmp_path):
    folder = copy_client(tmp_path / "repository")
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    run(*git, "init", "-b", "main")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "-m", "Copy the client")
    return folder.as_uri()


def run_cpp_example(server, tmp_path, *flags):
    build = tmp_path / "build"
    env = ENV | {"CMAKE_CXX_COMPILER_LAUNCHER": "ccache", "CCACHE_BASEDIR": str(tmp_path)}
    env["CCACHE_NOHASHDIR"] = "1"
    run("cmake", "-S", EXAMPLES / "cpp", "-B", build, "-G", "Ninja", *flags, env=env)
    run("cmake", "--build", build, env=env)
    assert run(build / "example", server.address) == "a at distance 1\n"


def test_cmake_install_gives_a_package_that_can_be_moved(server, tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    for program in ("engram", "engramd"):
        assert run(prefix / "bin" / program, "--version") == f"{program} {engram.__version__}\n"
    run("protoc", f"-I{prefix / 'include'}", f"-o{tmp_path / 'set'}", "engram/v1/engram.proto")
    run_cpp_example(server, tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")

    # Release 1's example asked for its own version.
    old = "cmake_minimum_required(VERSION 3.25)\nproject(O CXX)\nfind_package(Engram 1.0 REQUIRED)"
    (tmp_path / "CMakeLists.txt").write_text(old)
    run("cmake", "-S", tmp_path, "-B", tmp_path / "old", f"-DCMAKE_PREFIX_PATH={prefix}")


def test_fetch_content_builds_the_client_alone(server, tmp_path, git_url):
    run_cpp_example(server, tmp_path, f"-DENGRAM_GIT_URL={git_url}")
    cache = (tmp_path / "build" / "CMakeCache.txt").read_text().lower()
    for library in ("cli11", "eigen3", "hwy", "libpq", "simdjson", "spdlog", "sqlite3", "tbb"):
        assert f"\n{library}_" not in cache


def test_the_debian_packages_hold_their_files_and_name_their_libraries(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    programs, development = sorted(tmp_path.glob("*.deb"))
    assert run("dpkg-deb", "-f", programs, "Version").strip() == engram.__version__
    depends = run("dpkg-deb", "-f", programs, "Depends")
    assert all(library in depends for library in ("libgrpc++", "libsqlite3", "libtbb", "libcsv"))
    assert "-dev" not in depends
    listing = run("dpkg-deb", "-c", programs).splitlines()
    assert sorted(line.split()[-1] for line in listing if line[0] == "-") == [
        "./usr/bin/engram",
        "./usr/bin/engramd",
        "./usr/lib/systemd/system/engram.service",
    ]
    assert "./usr/include/engram/client.h" in run("dpkg-deb", "-c", development)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip_installs_the_client_in_a_new_environment(server, tmp_path, git_url, source):
    run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", tmp_path / "venv")
    python = tmp_path / "venv" / "bin" / "python"
    what = WHEEL if source == "wheel" else f"git+{git_url}#subdirectory=client/python"
    run(python, "-m", "pip", "install", *OFFLINE, what)
    assert run(python, EXAMPLES / "example.py", server.address, cwd=tmp_path).splitlines() == [
        "[ True  True  True]",
        "['image0' 'image1' 'image2'] [20 20 20]",
        "False",
    ]


def test_the_pages_steps_for_debians_packages_work_with_another_python_first_on_the_path(tmp_path):
    page = (ROOT / "docs" / "install.md").read_text()
    steps = page.partition("sudo apt install python3-")[2].partition("\n")[2].partition("```")[0]
    (tmp_path / "python3").symlink_to("/bin/false")
    env = ENV | {"PATH": f"{tmp_path}:{ENV['PATH']}"}
    folder = copy_client(tmp_path / "checkout")
    run("sh", "-ec", steps, cwd=folder, env=env)
    version = run(folder / "venv/bin/python", "-c", "import engram; print(engram.__version__)")
    assert version.strip() == engram.__version__


@pytest.mark.parametrize("user", ["", "engram:x:900:100::/:/bin/false\n"])
@pytest.mark.parametrize("group", ["", "engram:x:901:\n"])
def test_postinst_makes_whichever_of_the_user_and_the_group_is_missing(tmp_path, user, group):
    """The real tools work on account files of the test's own, and the machine is left alone."""
    etc = tmp_path / "etc"
    etc.mkdir()
    (etc / "passwd").write_text(user)
    (etc / "group").write_text("users:x:100:\n" + group)
    script = f"""
        getent() {{ grep "^$2:" "{etc}/$1"; }}
        useradd() {{ /usr/sbin/useradd --prefix "{tmp_path}" "$@"; }}
        groupadd() {{ /usr/sbin/groupadd --prefix "{tmp_path}" "$@"; }}
        install() {{ :; }}
        systemctl() {{ :; }}
        . "{ROOT}/server/debian/postinst"
    """
    for _ in ("install", "upgrade"):
        run("sh", "-c", script, "postinst", "configure")
    (account,) = (etc / "passwd").read_text().splitlines()
    _, made = (etc / "group").read_text().splitlines()
    assert made.startswith(group.strip() or "engram:")
    if user:
        assert account == user.strip()
        # A token is readable by that group, which is not this user's own.
        assert "\nGroup=engram\n" in (ROOT / "server/debian/engram.service").read_text()
    else:
        assert account.startswith("engram:") and account.split(":")[3] == made.split(":")[2]


def test_the_wheel_is_marked_as_typed():
    with zipfile.ZipFile(WHEEL) as wheel:
        assert "engram/py.typed" in wheel.namelist()
