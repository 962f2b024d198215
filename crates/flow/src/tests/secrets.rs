//! Secrets that are written in the flow.

use super::types::registry;
use crate::{hide_secrets, restore_secrets, written_secrets};

const FLOW: &str = "description: &shared s5
parameters: {used: s1, refused: {secret: true, default: s2}, plain: open}
processors:
  a: {type: Put, topic: '#{plain}', token: 's3'} # why
  b: {type: Put, topic: '********', token: '#{used}'}
  c: {type: Putt, token: s4}
  e: {<<: &base {type: Put, token: s6}, topic: e}
  f: {<<: *base, token: s7, token: s8}
groups:
  g: {processors: {d: {type: Put, token: *shared}}}
";

#[test]
fn secrets_are_hidden_and_restored() {
    let (mut secrets, hidden) = (written_secrets(FLOW, &registry()), hide_secrets(FLOW, &registry()));
    secrets.sort();
    assert_eq!(secrets, ["s1", "s2", "s3", "s4", "s5", "s6", "s7", "s8"]);
    let masked = ["s1", "s2", "'s3'", "s4", "s5", "s6", "s7", "s8"]
        .iter()
        .fold(FLOW.to_owned(), |text, secret| text.replace(secret, "\"********\""));
    assert_eq!(hidden, masked);
    assert_eq!(restore_secrets(&hidden.replace("why", "how"), FLOW, &registry()).unwrap(), FLOW.replace("why", "how"));

    let refusal = restore_secrets(&hidden.replace("  a:", "  z:"), FLOW, &registry()).unwrap_err();
    assert_eq!(refusal.0, "`processors.z.token` is masked, but no secret is kept for that place; give its value");
    assert_eq!(hide_secrets(&format!("{FLOW}]"), &registry()), "");
}
