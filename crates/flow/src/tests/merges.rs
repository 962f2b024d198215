//! Two changes at once, and changes in words.

use crate::{describe, merge};

const BASE: &str = "processors:
  a: {type: Work, text: one}
  b: {type: Work, text: two}
groups:
  g: {processors: {c: {type: Work}}}
notes:
  n: Hello
layout:
  a: [0, 0]
tests:
  - {name: t, steps: 1}
";

/// Pairs of what to find in `BASE`, and what to put there.
type Change<'a> = &'a [(&'a str, &'a str)];

fn changed(change: Change) -> String {
    change.iter().fold(BASE.into(), |text, (old, new)| text.replace(old, new))
}

#[test]
fn changes_merge_by_unit() {
    let no_group = ("groups:\n  g: {processors: {c: {type: Work}}}\n", "");
    let cases: &[(Change, Change, Result<Change, &str>)] = &[
        (&[("one}", "1} # mine")], &[("two}", "2} # yours")], Ok(&[("one}", "1} # mine"), ("two}", "2} # yours")])),
        (&[("one}", "one} # mine")], &[("one", "1")], Ok(&[("one}", "1} # mine")])),
        (&[("one", "1")], &[("one}", "one} # yours")], Ok(&[("one}", "1} # yours")])),
        (&[("one", "1"), ("two", "2")], &[("one", "1")], Ok(&[("one", "1"), ("two", "2")])),
        (&[("[0, 0]", "[1, 0]")], &[("[0, 0]", "[0, 2]")], Ok(&[("[0, 0]", "[0, 2]")])),
        (&[("notes:\n  n: Hello\n", "")], &[("Hello", "Hello\n  m: Hi")], Ok(&[("n: Hello", "m: Hi")])),
        (&[("Hello", "Hello\n  m: Hi")], &[("notes:\n  n: Hello\n", "")], Ok(&[("n: Hello", "m: Hi")])),
        (
            &[("1}\n", "1}\n  - {name: u}\n")],
            &[("1}\n", "1}\n  - {name: v}\n")],
            Ok(&[("1}\n", "1}\n  - {name: v}\n  - {name: u}\n")]),
        ),
        (&[("one", "1")], &[("one", "one, port: 1")], Err("processor `a`")),
        (&[("  b: {type: Work, text: two}\n", "")], &[("two", "2")], Err("processor `b`")),
        (&[no_group], &[("c: {type: Work", "c: {type: Put")], Err("group `g`")),
        (&[("c: {type: Work", "c: {type: Tick")], &[("c: {type: Work", "c: {type: Put")], Err("processor `g/c`")),
        (
            &[("steps: 1", "steps: 2"), ("Hello", "A")],
            &[("steps: 1", "steps: 3"), ("Hello", "B")],
            Err("note `n`, test `t`"),
        ),
    ];
    for (current, proposed, expected) in cases {
        let merged = merge(BASE, &changed(current), &changed(proposed)).map_err(|conflict| conflict.parts.join(", "));
        assert_eq!(merged, expected.map(changed).map_err(String::from), "{current:?} {proposed:?}");
    }
}

#[test]
fn changes_are_described() {
    let cases: &[(Change, &str)] = &[
        (&[("two}", "2}\n  split: {type: Work}")], "Add split; change b"),
        (&[("[0, 0]", "[1, 1]\n  b: [2, 2]")], "Move 2 boxes"),
        (&[("[0, 0]", "[1, 1]")], "Move a"),
        (&[("  a:", "  z:")], "Rename a to z"),
        (&[("  g: {processors: {c: {type: Work}}}\n", ""), ("Hello", "Hi")], "Remove group g; change a note"),
        (&[("one}", "one} # why")], "Change comments or formatting"),
    ];
    for (change, expected) in cases {
        assert_eq!(describe(BASE, &changed(change)), *expected);
    }
}
