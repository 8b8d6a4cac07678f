"""The lint that keeps folders of Rust modules from importing each other."""

from circles import Crate


def circles(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    return list(Crate(root).circles())


def test_a_circle_through_a_folder_is_found_past_a_re_export(tmp_path):
    files = {
        "lib.rs": "pub use self::run::Run;",
        "run.rs": "use crate::net::{Network, retry};",
        "net/mod.rs": "",
        "net/pace.rs": "use crate::Run;",
    }
    assert circles(tmp_path, files) == [[("net",), ("run",), ("net",)]]


def test_files_of_one_folder_and_unit_tests_may_import_each_other(tmp_path):
    files = {
        "lib.rs": "",
        "run.rs": "use crate::net::a::A;",
        "net/mod.rs": "#[cfg(test)]\nmod tests { use crate::run::Run; }",
        "net/a.rs": "use super::b::B;",
        "net/b.rs": "use super::a::A;",
    }
    assert circles(tmp_path, files) == []
