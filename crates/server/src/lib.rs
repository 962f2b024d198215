//! The admin API, sign-in and the embedded editor.
