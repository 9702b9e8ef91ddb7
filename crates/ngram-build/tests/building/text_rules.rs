//! The rules for text as options of a build: what the model stores, and what a merge inherits.

use std::fs;

use ngram_build::{BuildOptions, Source, build};
use ngram_core::text::Tokens;
use ngram_input::Document;

use crate::support::{Folder, count, tokenizer};

#[test]
fn line_ends_and_what_the_summary_says_of_them() {
    let folder = Folder::new();
    let headlines = "Bank cuts rates\nOil falls\nTalks on wheat exports end without a deal\n";
    folder.write("items.txt", headlines.repeat(10));
    let summary = folder.succeeds("items.txt -o auto.ngm");
    assert!(summary.contains("in 30 units"), "{summary}");
    assert!(summary.contains("an item a line, read as with --line-ends break: 1\n"), "{summary}");
    let summary = folder.succeeds("items.txt --line-ends space -o joined.ngm");
    assert!(summary.contains("in 1 unit") && !summary.contains("--line-ends"), "{summary}");
    folder.succeeds("joined.ngm items.txt -o joined.ngm");
    assert_eq!(count(&folder.model("joined.ngm"), false, "rates Oil"), 20);

    folder.write("dna.txt", "ACG\nTAC\nGT\n");
    let dna = "dna.txt --tokens chars --line-ends drop -o dna.ngm";
    folder.fails(dna, 2, &["--unit document"]);
    let summary = folder.succeeds(&format!("{dna} --unit document"));
    assert!(summary.contains("8 tokens in 1 unit, 4 distinct words"), "{summary}");
}

#[test]
fn a_subword_tokenizer_is_stored_and_inherited() {
    for name in ["unigram.model", "byte-level.json"] {
        let folder = Folder::new();
        let file = fs::read(tokenizer(name)).unwrap();
        folder.write("pieces", &file);
        folder.write("a.txt", "The river rose. Nobody minded.\nIt fell again\n");
        folder.write("b.txt", "The River rose 12 feet\n");
        let options = "--tokenizer pieces --normalize cc_net";
        folder.succeeds(&format!("a.txt b.txt {options} -o whole.ngm"));
        folder.succeeds(&format!("a.txt {options} -o grown.ngm"));
        fs::remove_file(folder.path("pieces")).unwrap();
        folder.succeeds("grown.ngm b.txt -o grown.ngm");
        folder.assert_same("whole.ngm", "grown.ngm", name);

        let model = folder.model("grown.ngm");
        assert_eq!(model.settings().text.tokenizer_file(), Some(&file[..]));
        let lines =
            String::from_utf8([folder.read("a.txt"), folder.read("b.txt")].concat()).unwrap();
        let pieces: usize = lines.lines().map(|line| model.tokenizer().split(line).len()).sum();
        assert_eq!(model.units(), 3);
        assert_eq!(model.tokens(), pieces as u64);
        assert!(pieces > lines.split_whitespace().count());

        fs::copy(tokenizer("bpe-bytes.model"), folder.path("other")).unwrap();
        folder.fails("grown.ngm --tokenizer other -o out.ngm", 1, &["subword tokenizer"]);
        folder.fails("grown.ngm --tokens prose -o out.ngm", 1, &["is subword"]);
        folder.fails("grown.ngm --normalize datatrove -o out.ngm", 1, &["is cc_net"]);
        folder.fails("a.txt --tokenizer other --tokens words -o out.ngm", 2, &["--tokenizer"]);
        folder.fails("a.txt --tokenizer b.txt -o out.ngm", 1, &["cannot use the tokenizer b.txt"]);
        folder.fails("a.txt --tokenizer gone -o out.ngm", 1, &["cannot read the tokenizer gone"]);
    }
}

#[test]
fn lists_of_tokens_are_units_of_those_tokens() {
    let folder = Folder::new();
    let text = "<s> I am Sam. </s>\nSam, I am\n<unk> am\n";
    folder.write("in.txt", text);
    folder.succeeds("in.txt --tokens space -o lines.ngm");
    let lists =
        text.lines().map(|line| Ok(Document::Tokens(line.split(' ').map(Into::into).collect())));
    let sources = vec![Source::Documents(Box::new(lists))];
    build(sources, &folder.path("lists.ngm"), &BuildOptions::default(), &()).unwrap();
    assert_eq!(folder.model("lists.ngm").settings().text.tokens, Tokens::Space);
    folder.assert_same("lines.ngm", "lists.ngm", ());
}
