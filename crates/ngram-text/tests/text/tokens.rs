//! The right tokens for given texts.

use ngram_text::{MAX_TOKEN_BYTES, TextSettings, Tokenizer, Tokens, Unit};

use crate::support::{Record, TOKENIZERS, UNITS, record, settings, split, units, version_1};

#[test]
fn prose_keeps_these_whole() {
    let whole = "don't 3.14 1,000 12:30 10/10 -5 .5 well-known pre- snake_case AT&T me@example.org Dr. U.S. e.g. \
        https://example.org/a?b=1&c=(d)#e www.example.org/a 👩‍👩‍👧 🇫🇷 1️⃣ हिन्दी 인간은 ... --";
    assert_eq!(split(Tokens::Prose, whole), whole.split(' ').collect::<Vec<_>>());
}

#[test]
fn prose_parts_words_from_their_punctuation() {
    for (text, expected) in [
        ("(see http://a.org/b).", "(|see|http://a.org/b|)|."),
        ("\"the cat,\" _the cat_ cat/dog", "\"|the|cat|,|\"|_|the|cat|_|cat|/|dog"),
        ("cat--dog...no?! So am I.", "cat|--|dog|...|no|?|!|So|am|I|."),
        ("don’t, the girls' $5", "don't|,|the|girls|'|$|5"),
        ("我有 2 只cat。", "我|有| |2| |只|cat|。"),
        ("ที่นี่ ดี มาก", "ที่|นี่| |ดี| |ม|า|ก"),
    ] {
        assert_eq!(split(Tokens::Prose, text).join("|"), expected);
    }
}

#[test]
fn marks_stay_in_words_and_bytes_are_not_spaces() {
    assert_eq!(split(Tokens::Words, "हिन्दी भाषा"), ["हिन्दी", "भाषा"]);
    assert_eq!(split(Tokens::Space, "voilà là a\u{A0}b"), ["voilà", "là", "a\u{A0}b"]);
}

#[test]
fn accents_are_composed_except_by_space() {
    for tokens in TOKENIZERS {
        let same =
            split(tokens, "cafe\u{301} \u{1112}\u{1161}\u{11AB}") == split(tokens, "café 한");
        assert_eq!(same, tokens != Tokens::Space, "{tokens}");
    }
}

#[test]
fn lowercase_keeps_the_sentences() {
    let lower = TextSettings { lowercase: true, ..TextSettings::default() };
    assert_eq!(units(lower, "ΟΔΟΣ É in the U.S. He LEFT"), ["οδος|é|in|the|u.s.", "he|left"]);
}

#[test]
fn space_of_version_1_reads_wrapped_lines_without_their_markers() {
    let lines = version_1(Tokens::Space, Unit::Line);
    assert_eq!(units(lines, "use <s> and <unk> here"), ["use|<s>|and|<unk>|here"]);
    assert_eq!(units(lines, "<s> a\nb </s>\n<s>c</s>\n<s> </s>"), ["<s>|a", "b|</s>", "<s>c</s>"]);
    for space in UNITS.map(|unit| version_1(Tokens::Space, unit)) {
        let wrapped = " <s> a <s> b . </s> \r\n<s>\tc </s>\r<s> d . </s>";
        assert_eq!(units(space, wrapped), units(space, "a <s> b .\nc\nd ."));
    }
    assert_eq!(record(version_1(Tokens::WordPunct, Unit::Line), "<s> a </s>").units[0].len(), 7);
}

#[test]
fn chars_keep_spaces_but_no_line_breaks() {
    let chars = |unit| units(settings(Tokens::Chars, unit), " a  b. \r\n\n \nC\u{2028}d\te\n");
    assert_eq!(chars(Unit::Line), [" |a| | |b|.", "C| |d|\t|e"]);
    assert_eq!(chars(Unit::Sentence), ["a| | |b|.", "C| |d|\t|e"]);
    assert_eq!(chars(Unit::Document), ["a| | |b|.| |C| |d|\t|e"]);
    assert_eq!(split(Tokens::Chars, " a "), [" ", "a", " "]);
    assert_eq!(split(Tokens::Chars, "a\n"), ["a"]);
}

#[test]
fn a_long_token_is_shortened_and_reported_once() {
    for tokens in [Tokens::Prose, Tokens::Words, Tokens::WordPunct, Tokens::Space] {
        for (letter, typed, kept, reports) in
            [("x", 255, 255, 0), ("x", 256, 255, 1), ("é", 127, 127, 0), ("é", 99_999, 127, 1)]
        {
            let found =
                record(settings(tokens, Unit::Line), &format!("a {} b", letter.repeat(typed)));
            assert_eq!(found.units, [["a", &letter.repeat(kept), "b"]]);
            assert_eq!(found.long_tokens, reports);
        }
    }
    assert_eq!(split(Tokens::Words, &"e\u{301}".repeat(127)), ["é".repeat(127)]);
    let heaped = split(Tokens::Chars, &format!("x{}y", "\u{301}".repeat(9999)));
    assert_eq!((heaped.len(), heaped[0].len()), (2, MAX_TOKEN_BYTES));
}

#[test]
fn a_prompt_leaves_its_last_unit_open() {
    for (tokens, prompt, expected) in [
        (Tokens::Prose, "", ""),
        (Tokens::Prose, "It rains. So I", "So|I"),
        (Tokens::Prose, "He said, \"Go.\" ", ""),
        (Tokens::Prose, "Ask Dr.", "Ask|Dr."),
        (Tokens::Prose, "下雨。", ""),
        (Tokens::Words, "It rains!", ""),
        (Tokens::Space, "a . b", "a|.|b"),
        (Tokens::Space, "a b\n", ""),
        (Tokens::Chars, "Jo ", "J|o| "),
    ] {
        let open = Tokenizer::new(settings(tokens, tokens.default_unit())).open_unit(prompt);
        assert_eq!(open.join("|"), expected, "{prompt:?}");
    }
}

#[test]
fn invisible_characters_make_no_new_words() {
    let clean = "The teapot sings.\nThe teapot rests.";
    for typed in [
        "The tea\u{AD}pot sings.\nThe \u{200B}tea\u{200B}pot\u{200B} rests.",
        "\u{FEFF}The teapot\u{200C} sings.\n\u{FEFF}The \u{200D}teapot rests.",
        "\u{200E}The \u{202A}teapot\u{202C} sings.\u{200F}\n\u{2068}The\u{2069} teapot rests.",
        "The \x1B[1;31mtea\x1B[0mpot sings.\x1B[K\nThe \x1B[38;5;208mteapot\x1B(B\x1B[m rests.",
    ] {
        for tokens in [Tokens::Prose, Tokens::Words, Tokens::WordPunct, Tokens::Chars] {
            let settings = settings(tokens, Unit::Sentence);
            assert_eq!(record(settings, typed), record(settings, clean), "{typed:?}");
        }
    }
}

#[test]
fn joiners_stay_where_the_script_needs_them() {
    for word in ["می\u{200C}روم", "क्\u{200D}ष", "അവന്\u{200D}", "👩\u{200D}🔬"]
    {
        assert_eq!(split(Tokens::Prose, &format!("{word} x")), [word, "x"]);
    }
    assert_eq!(split(Tokens::Prose, "خانه\u{200C} x"), ["خانه", "x"]);
    assert_eq!(split(Tokens::Words, "ខ្ញុំ\u{200B}ទៅ"), ["ខ្ញុំ", "ទៅ"]);
}

#[test]
fn space_drops_only_the_byte_order_marks_of_joined_files() {
    let lines = settings(Tokens::Space, Unit::Line);
    let typed = "a \u{AD} b\u{200B}\n\u{FEFF}c \u{FEFF}";
    assert_eq!(units(lines, typed), ["a|\u{AD}|b\u{200B}", "c|\u{FEFF}"]);
}

#[test]
fn a_dotted_capital_i_becomes_a_plain_one() {
    for tokens in TOKENIZERS {
        let lower = TextSettings { lowercase: true, ..settings(tokens, Unit::Line) };
        assert_eq!(record(lower, "İzmir I\u{307}ZMİR"), record(lower, "izmir izmir"), "{tokens}");
    }
}

#[test]
fn a_line_break_tag_is_a_line_end_in_prose() {
    let typed = "Very good<br /><br />See it<BR>twice";
    assert_eq!(units(TextSettings::default(), typed), ["Very|good", "See|it", "twice"]);
    assert_eq!(units(settings(Tokens::Prose, Unit::Line), typed), ["Very|good|See|it|twice"]);
}

#[test]
fn listed_tokens_are_spelled_but_not_split() {
    let mut found = Record::default();
    let lower = TextSettings { lowercase: true, ..TextSettings::default() };
    let listed =
        ["<s>", "<s>", "New York", "", "<UNK>", "Don’t", "E\u{301}", "a\nb", "<s>", "</s>"];
    let markers = Tokenizer::new(lower).token_list(&listed, &mut found);
    assert_eq!(found.open, ["new york", "<unk>", "don't", "é", "a b", "<s>"]);
    assert!(markers.start && markers.end);
}

#[test]
fn names_are_read_back() {
    assert!(TOKENIZERS.iter().all(|tokens| tokens.to_string().parse() == Ok(*tokens)));
    assert!(UNITS.iter().all(|unit| unit.to_string().parse() == Ok(*unit)));
    assert!("para".parse::<Unit>().unwrap_err().ends_with("sentence, line, document"));
}
