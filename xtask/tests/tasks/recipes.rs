//! The commands of docs/recipes.md, run as written.

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use xtask::workspace;

use crate::mirror::Mirror;
use crate::stand_ins;

const PLAY: &str = "ROSALIND.\nI believe that it will rain.\n\nORLANDO.\nTo be or not to be wet!\n\n\
                    MIRANDA.\nI believe so.\n\nFERDINAND.\nAy.\n\nCORDELIA.\nNay.\n\nOPHELIA.\nO!";

/// Stand-ins for the two chat exports.
const WHATSAPP: &str = "[3/4/24, 9:05:10 AM] Ann: see you soon\n[3/4/24, 9:06:00 AM] Bo: bye\n";
const TELEGRAM: &str = r#"{"name": "Bo", "messages": [
    {"from": "Ann", "text": "see you at the park later on"},
    {"from": "Ann", "text": "we met at the door of Baker Street"},
    {"from": "Ann", "text": "I was at the shop all day"},
    {"from": "Bo", "text": "bye"}]}"#;

/// Stands in for cargo, and points `cargo xtask fetch-corpora` at the test's own server.
const CARGO: &str = r#"cargo() { shift; "$XTASK" "$@" --base-url "$MIRROR" --dir corpora; }"#;

/// The commands in the page's `sh` blocks.
fn commands(page: &str) -> Vec<String> {
    let blocks = page.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    blocks.collect::<String>().replace("\\\n", "").lines().map(str::to_owned).collect()
}

#[test]
fn every_recipe_runs_and_does_what_the_page_says() {
    let mirror = Mirror::start();
    let prose = fs::read_to_string(workspace::root().join("corpora/sample.txt")).unwrap();
    mirror.serve("shakespeare", stand_ins::gutenberg(&format!("{PLAY}\n\n{prose}")));
    // The command would refuse these stand-ins' checksums, so it finds them already there.
    mirror.fetch(&mirror.serve("reuters", stand_ins::reuters())).unwrap();
    mirror.fetch(&mirror.serve("imdb", stand_ins::imdb())).unwrap();
    fs::create_dir(mirror.home.path().join("models")).unwrap();
    fs::write(mirror.home.path().join("chat.txt"), WHATSAPP).unwrap();
    fs::write(mirror.home.path().join("result.json"), TELEGRAM).unwrap();

    let xtask = Path::new(env!("CARGO_BIN_EXE_xtask"));
    let profile = if cfg!(debug_assertions) { "dev" } else { "release" };
    let mut path = vec![workspace::build_commands(profile).unwrap()];
    path.extend(env::split_paths(&env::var_os("PATH").unwrap()));
    let run = |command: &str| {
        let output = Command::new("bash")
            .args(["-o", "pipefail", "-c", &format!("{CARGO}\n{command}")])
            .env("PATH", env::join_paths(&path).unwrap())
            .env("XTASK", xtask)
            .envs([("MIRROR", mirror.url.as_str()), ("NO_PROXY", "127.0.0.1")])
            .current_dir(&mirror.home)
            .output()
            .unwrap();
        assert!(output.status.success(), "{command}\n{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };

    let page = fs::read_to_string(workspace::root().join("docs/recipes.md")).unwrap();
    let results: Vec<_> = commands(&page).into_iter().map(|line| (run(&line), line)).collect();
    let printed_by = |words: &str| -> Vec<&str> {
        results.iter().find(|(_, line)| line.contains(words)).unwrap().0.lines().collect()
    };

    assert_eq!(printed_by("--length 40")[0].split(' ').count(), 42);
    assert_eq!(printed_by("ngram-query count"), ["2", "1"]);
    assert_eq!(printed_by("--include oil").iter().filter(|line| line.contains("oil")).count(), 5);
    for (model, reviews) in [("reviews", "3\n"), ("positive", "2\n"), ("cinematography", "1\n")] {
        assert_eq!(run(&format!("ngram-query count models/{model}.ngm 'This movie'")), reviews);
    }
    // The downloads have `<br />` and `&lt;`, of which no piece may be left in a sample.
    assert!(run("cat corpora/reuters/training/*").contains("&lt;"));
    for model in ["reviews", "reuters"] {
        let samples = run(&format!("ngram-gen models/{model}.ngm -n 200 --order 1 --allow-copies"));
        assert!(samples.contains("the") || samples.contains("The"), "{samples}");
        assert!(
            !["<", ">", "br", "&", "lt"].iter().any(|piece| samples.contains(piece)),
            "{samples}"
        );
    }
    let messages = printed_by("--max-chars 200");
    let is_private = |message: &&str| TELEGRAM.contains(message) || message.contains("Baker");
    assert!(messages.len() == 5 && !messages.iter().any(is_private), "{messages:?}");
    assert_eq!(printed_by("--prompts -").len(), 2);
    let list = run("cat corpora/names.txt");
    let (known, invented): (HashSet<_>, _) =
        (list.lines().collect(), printed_by("gen models/names"));
    assert_eq!((known.len(), invented.len()), (6, 10));
    assert!(invented.iter().all(|name| name.len() >= 6 && !known.contains(name)), "{invented:?}");

    // The commands that `fetch-corpora` printed, with their models kept out of the checkout.
    let suggested = printed_by("fetch-corpora");
    assert_eq!(suggested.len(), 3);
    for command in suggested {
        run(&format!("{} -o models/suggested.ngm", command.split_once(" -o ").unwrap().0));
    }
}
