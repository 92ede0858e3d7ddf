"""`verify --rebuild`, on a real C program."""

import re

import pytest


def rebuilt(output):
    return dict(re.findall(r"(?m)^(\w+) +(identical|DIFFERS) *$", output))


def test_a_second_store_gets_the_same_bytes_and_is_removed(toy):
    toy.add_data()
    toy.add_hello(extra="needs: data")
    toy.run("bootstrap")
    before, requests = toy.results(), len(toy.server.requests)
    assert rebuilt(toy.run("verify", "--rebuild")) == {"data": "identical", "hello": "identical"}
    output = toy.run("verify", "--rebuild", "hello")
    assert rebuilt(output) == {"hello": "identical"}
    assert "hello: built in" in output and "data: installed" not in output
    assert toy.results() == before and len(toy.server.requests) == requests
    assert not any((toy.store / "scratch").iterdir())
    assert "has no component 'helo'" in toy.fail("verify", "--rebuild", "helo")
    toy.run("verify")


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ('file(WRITE ${OUT}/note "in ${CMAKE_BINARY_DIR}")', "note differs from offset"),
        ('string(MD5 NAME ${OUT})\nfile(WRITE ${OUT}/${NAME} "")', "is only in the"),
    ],
)
def test_the_first_file_that_differs_is_named_and_both_are_kept(toy, line, told):
    toy.add_hello()
    with (toy.root / "hello/CMakeLists.txt").open("a") as file:
        file.write("set(OUT ${CMAKE_BINARY_DIR}/out)\n")
        file.write(f"{line}\ninstall(DIRECTORY ${{OUT}} DESTINATION share)\n")
    toy.run("bootstrap")
    output = toy.fail("verify", "--rebuild")
    assert rebuilt(output) == {"hello": "DIFFERS"}
    assert "hello: share/out/" in output and told in output
    second = toy.store / re.search(r"second: (.*)", output)[1]
    assert (second / "bin/hello").read_bytes() == (toy.result("hello") / "bin/hello").read_bytes()
    toy.run("gc")
    assert not second.exists() and toy.use("hello").startswith("42")
    toy.run("verify")
