//! Which texts have their marks in pairs.

use ngram_text::{TextSettings, Tokens, Unit, is_balanced};

use crate::support::version_1;

#[test]
fn emphasis_and_single_quotes_pair_up_and_a_smiley_is_no_bracket() {
    // Each text, with the answers of version 2 and version 1.
    for (text, now, formerly) in [
        ("He said (\"go\") and „ging“ [twice].", true, true),
        ("He said \"go", false, false),
        ("go\" he said", false, false),
        ("(a [b) c]", false, false),
        ("a **fine day** out", true, true),
        ("a **fine day out", false, true),
        ("a fine day** out", false, true),
        ("a _fine day, snake_case and 2 * 3", false, true),
        ("she said 'go on, don't wait' twice", true, true),
        ("she said 'go on, don't wait", false, true),
        ("she said ‘go on’ to the girls’ dog", true, true),
        ("go on,' she said", false, true),
        ("'Tis the girls' day o' the week", true, true),
        ("fun :) or not :-( see you", true, false),
        ("(fun :) see you", false, true),
        ("Er sagte »komm« dazu", true, false),
    ] {
        assert_eq!(is_balanced(&TextSettings::default(), text, 0), now, "{text}");
        let old = version_1(Tokens::Prose, Unit::Sentence);
        assert_eq!(is_balanced(&old, text, 0), formerly, "{text}");
    }
}

#[test]
fn a_prompt_may_leave_marks_open_or_stray() {
    let settings = TextSettings::default();
    for (prompt, generated, expected) in
        [("(a", " b)", true), ("(a", " b", true), ("a)", " b", true), ("(a", " b))", false)]
    {
        assert_eq!(is_balanced(&settings, &[prompt, generated].concat(), prompt.len()), expected);
    }
}
