//! From each download to a corpus that needs no further cleaning.
//!
//! Invariant: only regular files are written, never links, and only under names that
//! [`components`] has passed, so nothing lands outside the target.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Component, Path};

use anyhow::{Context, Result, bail, ensure};
use flate2::read::MultiGzDecoder;

/// Takes an archive member's path, split at its slashes, and its bytes; says whether it used them.
type Visitor<'a> = &'a mut dyn FnMut(&[&str], &mut dyn Read) -> Result<bool>;

const NO_TEXT: &str = "the archive does not hold the expected folders";

/// Keeps what lies between Project Gutenberg's header and footer.
pub(super) fn gutenberg(download: File, target: &Path) -> Result<()> {
    let text = io::read_to_string(download)?;
    let lines: Vec<_> = text.trim_start_matches('\u{feff}').lines().collect();
    let find = |mark: &str| {
        lines.iter().position(|line| line.starts_with(mark) && line.contains("GUTENBERG"))
    };
    let start = find("*** START OF").context("it has no Project Gutenberg header")?;
    let body = find("*** END OF")
        .and_then(|end| lines.get(start + 1..end))
        .context("it has no Project Gutenberg footer, so it may be cut off")?
        .join("\n");
    ensure!(!body.trim().is_empty(), "it has no text between its header and footer");
    let mut file = File::create(target)?;
    writeln!(file, "{}", body.trim_matches('\n'))?;
    Ok(file.sync_all()?)
}

/// Keeps the stories, and leaves out the lists beside them.
pub(super) fn reuters(download: File, target: &Path) -> Result<()> {
    visit_zip(download, &mut |path, content| match path {
        ["reuters", part @ ("training" | "test"), name] => save(&target.join(part), name, content),
        _ => Ok(false),
    })
}

/// Makes one table of the labelled reviews.
pub(super) fn imdb(download: File, target: &Path) -> Result<()> {
    let mut table = csv::Writer::from_path(target)?;
    table.write_record(["text", "label"])?;
    visit_tar_gz(download, &mut |path, content| {
        let label = match path {
            ["aclImdb", "train" | "test", "pos", _] => "1",
            ["aclImdb", "train" | "test", "neg", _] => "0",
            _ => return Ok(false),
        };
        let review = io::read_to_string(content)?.replace("<br />", "\n");
        table.write_record([review.as_str(), label])?;
        Ok(true)
    })?;
    table.flush()?;
    Ok(table.get_ref().sync_all()?)
}

/// Keeps the training and held-out text, under shorter folder names.
pub(super) fn billion_word(download: File, target: &Path) -> Result<()> {
    visit_tar_gz(download, &mut |path, content| {
        let [.., folder, name] = path else { return Ok(false) };
        match folder.strip_suffix("-monolingual.tokenized.shuffled") {
            // The held-out text is there twice: whole under this name, and in fifty parts.
            Some("heldout") if *name == "news.en-00000-of-00100" => Ok(false),
            Some(part @ ("training" | "heldout")) => save(&target.join(part), name, content),
            _ => Ok(false),
        }
    })
}

fn save(folder: &Path, name: &str, content: &mut dyn Read) -> Result<bool> {
    fs::create_dir_all(folder)?;
    io::copy(content, &mut File::create(folder.join(name))?)?;
    Ok(true)
}

fn visit_zip(file: File, visit: Visitor) -> Result<()> {
    let mut archive = zip::ZipArchive::new(io::BufReader::new(file))?;
    let mut used = false;
    for index in 0..archive.len() {
        let mut member = archive.by_index(index)?;
        let name = member.name()?.into_owned();
        let path = components(Path::new(&name))?;
        used |= member.is_file() && visit(&path, &mut member)?;
    }
    ensure!(used, NO_TEXT);
    Ok(())
}

fn visit_tar_gz(file: File, visit: Visitor) -> Result<()> {
    let mut archive = tar::Archive::new(MultiGzDecoder::new(file));
    let mut used = false;
    for member in archive.entries()? {
        let mut member = member?;
        let name = member.path()?.into_owned();
        let path = components(&name)?;
        used |= member.header().entry_type().is_file() && visit(&path, &mut member)?;
    }
    // Tar stops at its end mark; gzip's checksum comes after that.
    io::copy(&mut archive.into_inner(), &mut io::sink())?;
    ensure!(used, NO_TEXT);
    Ok(())
}

fn components(path: &Path) -> Result<Vec<&str>> {
    let names =
        path.components().filter(|part| *part != Component::CurDir).map(|part| match part {
            Component::Normal(name) => {
                name.to_str().with_context(|| format!("{path:?} is not UTF-8"))
            }
            _ => bail!("its member {path:?} points outside the folder"),
        });
    names.collect()
}
