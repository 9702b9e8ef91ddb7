//! Small downloads laid out as the real ones are.

use std::io::{Cursor, Write};

use flate2::write::GzEncoder;
use tar::EntryType;
use zip::write::SimpleFileOptions;

pub fn gutenberg(body: &str) -> Vec<u8> {
    let text = format!(
        "\u{feff}A header.\n\n*** START OF THE PROJECT GUTENBERG EBOOK PLAYS ***\n\n{body}\n\n\
         *** END OF THE PROJECT GUTENBERG EBOOK PLAYS ***\n\nA licence.\n"
    );
    text.replace('\n', "\r\n").into_bytes()
}

pub fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// A member whose content is `-> TARGET` becomes a symbolic link.
pub fn tar_gz(members: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Default::default()));
    for &(name, mut content) in members {
        let mut header = tar::Header::new_gnu();
        // Set as bytes, since `set_path` refuses the names that some tests need.
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        if let Some(target) = content.strip_prefix("-> ") {
            header.set_entry_type(EntryType::Symlink);
            header.set_link_name(target).unwrap();
            content = "";
        }
        header.set_size(content.len() as u64);
        header.set_cksum();
        archive.append(&header, content.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

pub fn reuters() -> Vec<u8> {
    zip(&[
        ("reuters/README", b"Not a story."),
        ("reuters/cats.txt", b"test/2 grain"),
        ("reuters/test/2", b"GRAIN FALLS\n  The company said \xA35 was too much for oil.\n"),
        (
            "reuters/training/1",
            b"OIL RISES\n  The company said that oil prices rose at &lt;Acme Oil> in March.\n",
        ),
    ])
}

pub fn imdb() -> Vec<u8> {
    tar_gz(&[
        ("aclImdb/README", "Not a review."),
        ("aclImdb/test/neg/0_2.txt", "This movie is dull.<br /><br />The cinematography is, too."),
        ("aclImdb/test/pos/0_9.txt", "This movie is a \"joy\", and the cinematography glows."),
        ("aclImdb/train/labeledBow.feat", "9 0:1"),
        ("aclImdb/train/pos/1_8.txt", "This movie made my café day."),
        ("aclImdb/train/unsup/0_0.txt", "No label."),
    ])
}

pub fn billion_word() -> Vec<u8> {
    tar_gz(&[
        ("r13output/README", "Not news."),
        ("x/heldout-monolingual.tokenized.shuffled/news.en-00000-of-00100", "Held out .\n"),
        ("x/heldout-monolingual.tokenized.shuffled/news.en.heldout-00000-of-00050", "Held out .\n"),
        ("r13output/training-monolingual.tokenized.shuffled/news.en-00001", "Trained on .\n"),
    ])
}
