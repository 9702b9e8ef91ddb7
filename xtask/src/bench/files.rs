//! How each file that a case names is made.
//!
//! A model is named `CORPUS.ORDER.FORMAT`: `mixed.5.ngm` is ours, and `mixed.5.probing` is KenLM's
//! of the same text, both cut at spaces. `CORPUS.ngm` is built with no options. What a timed
//! command writes is named `out.*`, and is thrown away.

/// What the benchmark takes from the folder of corpora.
pub const CORPORA: [&str; 10] = [
    "shakespeare.txt",
    "reuters-sentences.txt",
    "reuters-raw",
    "mixed.txt",
    "mixed.train.txt",
    "mixed.test.txt",
    "mixed10.txt",
    "billion.txt",
    "gpt2.json",
    "noisy.npz",
];

/// The folder for temporary files. It is watched while a command that names it runs.
pub const SPILL: &str = "spill";

/// Prints each 20 lines of its input as a JSON object, which is a document of a usual size.
const TO_JSON_LINES: &str = "python3 -c 'import itertools, json, sys
while text := \"\".join(itertools.islice(sys.stdin, 20)): print(json.dumps({\"text\": text}))'";

/// Fails unless `mixed.train.txt` is the file whose line numbers are used here.
const IS_MIXED: &str = "awk 'END { exit NR != 1880164 }' mixed.train.txt";

/// The shell command that makes the file `name`, unless it is given or is no file.
pub fn recipe(name: &str) -> Option<String> {
    let printed = |script: &str| format!("{script} > {name}");
    Some(match name.split('.').collect::<Vec<_>>()[..] {
        ["out", ..] => return None,
        ["8-million", "txt"] => {
            printed("awk '{ print } (n += NF) >= 8e6 { exit }' mixed.train.txt")
        }
        // The training text drops a little more than the reviews, and the test text takes a little
        // less, so that no review is in both.
        ["no-reviews", "txt"] => {
            printed(&format!("{IS_MIXED} && sed 925001,1250000d mixed.train.txt"))
        }
        ["reviews", "txt"] => {
            printed(&format!("{IS_MIXED} && sed -n 945001,1220000p mixed.train.txt"))
        }
        ["one-line", "txt"] => printed("tr '\\n' ' ' < mixed.train.txt"),
        ["distinct-words", "txt"] => printed("seq 5000000 | paste -d ' ' - - - - - - - - - -"),
        ["reuters-joined", "txt"] => printed("find -L reuters-raw -type f -exec cat {} +"),
        [corpus, "gz"] => printed(&format!("gzip < {corpus}.txt")),
        [corpus, "jsonl"] => printed(&format!("{TO_JSON_LINES} < {corpus}.txt")),
        [corpus, "ngm"] => format!("ngram-build {corpus}.txt -o {name}"),
        [corpus, order, format] => {
            let counts = format!("{corpus}.{order}.ngm");
            let arpa = format!("{corpus}.{order}.arpa");
            match format {
                "ngm" => build(&training_text(corpus), order, name),
                "arpa" => format!("ngram-query export {counts} --arpa -o {name}"),
                "words" => printed(&format!("ngram-query export {counts} --vocabulary")),
                "stored" => format!("ngram-build {arpa} -o {name}"),
                "stored8" => format!("ngram-build {arpa} --quantize 8 -o {name}"),
                "probing" => format!("build_binary probing {arpa} {name}"),
                "trie" => format!("build_binary -a 64 trie {arpa} {name}"),
                "trie8" => format!("build_binary -q 8 -b 8 -a 64 trie {arpa} {name}"),
                _ => return None,
            }
        }
        _ => return None,
    })
}

fn training_text(corpus: &str) -> String {
    match corpus {
        "mixed" => "mixed.train.txt".into(),
        "reuters" => "reuters-sentences.txt".into(),
        _ => format!("{corpus}.txt"),
    }
}

/// The command line that builds `model` from the tokens that KenLM would see in `text`.
pub fn build(text: &str, order: &str, model: &str) -> String {
    format!("ngram-build {text} --tokens space --unit line --order {order} -o {model}")
}
