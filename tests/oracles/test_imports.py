"""scripts/check-imports on small crates whose circles are known."""

import subprocess
import sys

import pytest
from harness import ROOT

# `user.rs` takes `Thing` from `parts/thing.rs`, so whatever that file takes from `user.rs` closes a circle.
CRATE = {
    "lib.rs": "mod parts; mod user; pub use user::{User as Renamed, helper};",
    "user.rs": "use crate::parts::Thing; pub struct User(Thing); pub const fn helper() {}",
    "parts/mod.rs": "mod thing; pub use thing::*;",
    "parts/thing.rs": "pub struct Thing;",
}


def check(folder, additions):
    for name, text in CRATE.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(f"{text}\n{additions.get(name, '')}")
    return subprocess.run([sys.executable, ROOT / "scripts/check-imports", folder], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("code", "item"),
    [
        ("use crate::{user::{User as Other}};", "User"),
        ("use crate::Renamed;", "User"),
        ("fn f() { super::super::helper() }", "helper"),
        ("use crate::user::{self}; fn f() { user::User::new(); }", "User"),
        ("use crate::user::*; fn f<'a>(quote: &'a User) -> char { '\"' }", "User"),
        ("fn f() { use crate::user::helper; }", "helper"),
        ("mod inner { use crate::user::User; }", "User"),
        ("pub use crate::user::User; fn f(user: User) {}", "User"),
        ("#[cfg(test)] mod tests {} use crate::user::User;", "User"),
    ],
)
def test_a_circle_is_named(tmp_path, code, item):
    done = check(tmp_path, {"parts/thing.rs": code})
    assert done.returncode == 1
    assert done.stdout.splitlines() == [
        "2 files import each other in a circle: parts/thing.rs, user.rs",
        f"    parts/thing.rs -> user.rs: {item}",
        "    user.rs -> parts/thing.rs: Thing",
    ]


@pytest.mark.parametrize(
    "code",
    [
        "pub use crate::user::User; enum Kind { User }",
        "#[cfg(test)] mod tests { use crate::user::User; }",
        "/// [`crate::user::User`]\n/* /* nested */ crate::user::User */",
        'const TEXT: &str = r#"" crate::user::User"#;',
        "use crate::user::*; fn f(helper: u8) { helper.helper() }",
    ],
)
def test_what_is_no_dependency(tmp_path, code):
    done = check(tmp_path, {"parts/thing.rs": code})
    assert done.returncode == 0, done.stdout + done.stderr
