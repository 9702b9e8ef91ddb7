//! Tokens back to text.

use ngram_text::{Joiner, TextSettings, Tokens, Unit, join};

use crate::support::{retyped, settings, version_1};

#[test]
fn prose_comes_back_as_typed() {
    for text in [
        "Dr. Lee paid $3.50 (or 5%) in the U.S. on Monday. She left.",
        "He said, \"Go.\" (She went.) [Exit.] \"One. Two.\" Three",
        "It's the girls' 'best' day: _very_ good, *so* good; and/or... not?!",
        "\"One. Two,\" said Ann, \"he is here.\" \"Yes. No,\" she said. He called it, \"the end\".",
        "“Well—it's ‘fine’,” she said - at -5° for #1 in C++.",
        "Er sagte: „Rede- und Glaubensfreiheit“, dann »so« und ging.",
        "Il lit les lettres et dit : « Pourquoi pas ? » Elle rit !",
        "¿Qué? ¡Sí! Он сказал «да», и всё.",
        "他说：“走。”她有 2 只cat,第217A(III)号。好。",
        "The word 猫 means cat. ที่นี่ ดี",
        "यह है । वह था। ठीक",
    ] {
        assert_eq!(retyped(TextSettings::default(), text), text);
        assert_eq!(retyped(version_1(Tokens::Prose, Unit::Sentence), text), text);
    }
}

#[test]
fn chat_markup_and_dashes_come_back_as_typed() {
    for text in [
        "ping <@8841> and <@!77> in <#5150> <:tea_cup:9021> <a:spin:12> :) :-( ;) :'( :D :P xD <3 :)))",
        "!roll two dice w/ @mo_b, w/o #monday3 or /help",
        "a **bold** and ~~wrong~~ and ||hidden|| word, <i>twice</i> over",
        "salt &amp; pepper from AT&amp;T &lt;T.N> don&#39;t &quot;mix&quot; <unk> here",
        "C# and C++ for 18+, then F#m7 and Qe2+ before e8=Q# 1/2-1/2",
        "'Tis the end o' the day, and 'tis 'late' for 'em.",
        "— Иди, — сказала она. Волга — река. It was — in short—late.",
        "— Va, dit-il. —Hola.",
    ] {
        assert_eq!(retyped(TextSettings::default(), text), text);
    }
}

#[test]
fn a_single_quote_closes_a_quotation_from_an_earlier_unit() {
    let text = "We list to speak'; or 'friend,' quoth she, 'alack!'";
    assert_eq!(retyped(TextSettings::default(), text), text);
    assert_eq!(
        retyped(version_1(Tokens::Prose, Unit::Sentence), text),
        "We list to speak '; or' friend, 'quoth she,' alack!'"
    );
    for text in ["Thus we may see,' quoth he, 'how it wags'.", "No more,' said Ann (or so')."] {
        assert_eq!(retyped(TextSettings::default(), text), text);
    }
}

#[test]
fn other_tokenizers_join_plainly() {
    let retyped =
        |tokens: Tokens| retyped(settings(tokens, tokens.default_unit()), "It's so.\nGo on");
    assert_eq!(retyped(Tokens::Words), "It s so Go on");
    assert_eq!(retyped(Tokens::WordPunct), "It ' s so . Go on");
    assert_eq!(retyped(Tokens::Space), "It's so. Go on");
    assert_eq!(retyped(Tokens::Chars), "It's so. Go on");
    assert_eq!(join(TextSettings::default(), [""; 0]), "");
}

#[test]
fn a_sample_goes_on_after_its_prompt() {
    for (tokens, typed, more, expected) in [
        (Tokens::Prose, "", "Go", "Go"),
        (Tokens::Prose, "I think", ",|so", "I think, so"),
        (Tokens::Prose, "I think ", "so", "I think so"),
        (Tokens::Prose, "He said \"", "go|\"|twice", "He said \"go\" twice"),
        (Tokens::Prose, "He says 'go", "'|twice", "He says 'go' twice"),
        (Tokens::Prose, "\"Go\"", "he|said", "\"Go\" he said"),
        (Tokens::Prose, "Go.", "\"|No|\"", "Go. \"No\""),
        (Tokens::Prose, "So,", "\"|said|Ann", "So,\" said Ann"),
        (Tokens::Prose, "\"A\" b", ",|\"|said", "\"A\" b,\" said"),
        (Tokens::Prose, "So, ", "\"|said", "So, \"said"),
        (Tokens::Prose, "So, \"", "said", "So, \"said"),
        (Tokens::Prose, "So", "'|;|or", "So'; or"),
        (Tokens::Prose, "So ", "'|;|or", "So '; or"),
        (Tokens::Prose, "It is **so", "good|**|now", "It is **so good** now"),
        (Tokens::Prose, "Волга —", "река", "Волга — река"),
        (Tokens::Prose, "Волга ", " |—|река", "Волга — река"),
        (Tokens::Prose, "好。", "是", "好。是"),
        (Tokens::Words, "(I", "do", "(I do"),
        (Tokens::Chars, "Jo", "h|n", "John"),
    ] {
        let mut out = typed.to_owned();
        let mut joiner = Joiner::after(settings(tokens, tokens.default_unit()), typed);
        more.split('|').for_each(|token| joiner.push(token, &mut out));
        assert_eq!(out, expected);
    }
}

#[test]
fn text_written_away_as_it_settles_is_the_same() {
    let tokens = ["So", ",", "\"", "said", "Ann", "'", ";"];
    let mut joiner = Joiner::new(TextSettings::default());
    let mut held = String::new();
    let mut written = String::new();
    for token in tokens {
        joiner.push(token, &mut held);
        let settled = joiner.settled(&held).len();
        written.extend(held.drain(..settled));
    }
    assert_eq!(written, "So,\" said Ann';");
}

#[test]
fn an_empty_token_adds_only_space() {
    for tokens in [Tokens::Prose, Tokens::Words, Tokens::Space, Tokens::Chars] {
        let settings = TextSettings { tokens, ..TextSettings::default() };
        assert_eq!(join(settings, ["", "a", "", "b", ""]).replace(' ', ""), "ab");
    }
}
