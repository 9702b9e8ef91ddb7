//! Released models must keep giving these samples.

use assert_cmd::Command;
use ngram_testkit::golden;

/// A model, the arguments beside `--seed 7 --allow-copies`, and what is printed.
const SAMPLES: [(&str, &str, &str); 14] = [
    ("v1-prose", "--max-length 14", "\"It must be the damp,\" she said at last.\n"),
    (
        "v1-prose",
        "--order 2 --max-length 12 -n 2",
        "\"\nThe Ferry at noon, which was a word of leaves.\n",
    ),
    (
        "v1-prose",
        "The --smoothing kneser-ney --length 12",
        "The home. One of the roof laugh, and it was always\n",
    ),
    (
        "v1-prose",
        "--smoothing mix --temperature 0.7 --top-p 0.9 --length 12",
        "\"It only needs one more afternoon. But we shall keep\n",
    ),
    (
        "v1-prose",
        "--max-copy 3 --top-k 5 --length 12",
        "\"It always wrong,\" the miller, as it was\n",
    ),
    (
        "v1-prose",
        "--include river --max-chars 70",
        "There was a pot of tea and looked at the river.\n",
    ),
    ("v1-pruned", "--length 12", "the village came to him to read the boy was a little\n"),
    (
        "v1-pruned",
        "the --smoothing kneser-ney --length 12",
        "the boy turned it crossed the river she said was a day in\n",
    ),
    ("v1-chars", "--max-length 60", "the wind in the apple trees. The doctor came down the\n"),
    ("v2-prose", "--length 12", "\"It must be the damp,\" she said at last\n"),
    ("v2-vocab", "--length 12", "the village came to him to read the river and the miller\n"),
    ("v2-subword", "--length 12", "the village came to look at the door of the stones.\n"),
    ("v2-stored", "--length 12", "\" went him was , and the river . What , and\n"),
    ("v2-quantized", "--length 12", "\"boy down he. slowly. Marta bend,\" said\n"),
];

#[test]
fn released_models_keep_their_seeded_samples() {
    for (name, arguments, printed) in SAMPLES {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ngram-gen"));
        let run = command
            .arg(golden(name))
            .args(["--seed", "7", "--allow-copies"])
            .args(arguments.split(' '));
        run.assert().success().stdout(printed);
    }
}

#[test]
fn version_1_is_still_cut_at_a_high_minimum_length() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ngram-gen"));
    command.arg(golden("v1-pruned")).args(["--seed", "7", "--allow-copies", "--min-length", "200"]);
    let printed = command.assert().success().get_output().stdout.clone();
    assert_eq!(String::from_utf8(printed).unwrap().split(' ').count(), 200);
}

/// Both ways of shaping draw from one distribution, so only a seed's text shows which of them ran.
#[test]
fn version_2_shapes_by_rejection_and_version_1_does_not() {
    let samples = |name, arguments: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ngram-gen"));
        command.arg(golden(name)).args(["--seed", "1", "-n", "30"]).args(arguments.split(' '));
        command.assert().success().get_output().stdout.clone()
    };
    let plain = "--allow-copies";
    assert_eq!(samples("v1-prose", plain), samples("v2-prose", plain));
    let shaped = "--smoothing kneser-ney --top-p 0.9";
    assert_ne!(samples("v1-prose", shaped), samples("v2-prose", shaped));
}
