//! Released models must keep giving these counts and scores.

use assert_cmd::Command;
use ngram_testkit::golden;
use serde_json::Value;

const TEXT: &str = "In the evening the river rose, and nobody went to the mill. A zebra watched.";

struct Golden {
    name: &'static str,
    /// `None` for a model of probabilities.
    tokens: Option<u64>,
    ngrams: &'static [u64],
    counts: &'static [(&'static str, &'static str)],
    /// Options of `score`, and the logarithm of the probability of [`TEXT`].
    scores: &'static [(&'static str, f64)],
}

const MODELS: [Golden; 8] = [
    Golden {
        name: "v1-prose",
        tokens: Some(3516),
        ngrams: &[584, 1872, 2669, 2917],
        counts: &[("the river", "21"), ("of the", "66"), ("the zebra", "0")],
        scores: &[
            ("--smoothing kneser-ney", -30.235152780),
            ("--smoothing mix", -33.346712853),
            ("--order 2", -30.966137889),
        ],
    },
    Golden {
        name: "v1-pruned",
        tokens: Some(3015),
        ngrams: &[302, 1469, 368],
        counts: &[("the river", "25"), ("of the", "67"), ("In the evening", "5")],
        scores: &[
            ("--smoothing kneser-ney", -22.229071917),
            ("--smoothing mix", -24.646603811),
            ("--order 2", -22.502723997),
        ],
    },
    Golden {
        name: "v1-chars",
        tokens: Some(14338),
        ngrams: &[54, 482, 1821, 3667, 5439, 6856],
        counts: &[("the r", "34"), ("e", "1551"), ("zq", "0")],
        scores: &[
            ("--smoothing kneser-ney", -45.101414959),
            ("--smoothing mix", -54.193877101),
            ("--order 2", -79.373797417),
        ],
    },
    Golden {
        name: "v2-prose",
        tokens: Some(3516),
        ngrams: &[584, 1872, 2669, 2917],
        counts: &[("the river", "21"), ("of the", "66")],
        scores: &[
            ("--smoothing kneser-ney", -30.235152780),
            ("--smoothing mix", -33.346712853),
            ("--order 2", -30.966137889),
        ],
    },
    Golden {
        name: "v2-vocab",
        tokens: Some(3015),
        ngrams: &[202, 1181, 440],
        counts: &[("the river", "25"), ("zebra", "0")],
        scores: &[
            ("--smoothing kneser-ney", -24.828690407),
            ("--smoothing mix", -26.351141724),
            ("--order 2", -24.987982520),
        ],
    },
    Golden {
        name: "v2-subword",
        tokens: Some(4348),
        ngrams: &[493, 2378, 3380],
        counts: &[("the river", "19"), ("of the", "60")],
        scores: &[
            ("--smoothing kneser-ney", -49.990475247),
            ("--smoothing mix", -52.921708769),
            ("--order 2", -50.640631826),
        ],
    },
    Golden {
        name: "v2-stored",
        tokens: None,
        ngrams: &[585, 1872, 2669],
        counts: &[],
        scores: &[("--order 3", -33.353262939), ("--order 2", -34.805394471)],
    },
    Golden {
        name: "v2-quantized",
        tokens: None,
        ngrams: &[585, 1848, 521, 46],
        counts: &[],
        scores: &[("--order 4", -29.962043770), ("--order 2", -32.395576745)],
    },
];

#[test]
fn released_models_keep_their_counts_and_scores() {
    for model in MODELS {
        let query = |command: &str, arguments: &[&str]| {
            let mut query = Command::new(env!("CARGO_BIN_EXE_ngram-query"));
            let run = query.arg(command).arg(golden(model.name)).args(arguments).write_stdin(TEXT);
            String::from_utf8(run.assert().success().get_output().stdout.clone()).unwrap()
        };
        query("verify", &[]);
        let info: Value = query("info", &["--json"]).parse().unwrap();
        assert_eq!(
            (&info["tokens"], &info["ngrams"]),
            (&model.tokens.into(), &model.ngrams.into())
        );
        for &(phrase, count) in model.counts {
            assert_eq!(query("count", &[phrase]).trim(), count, "{}: {phrase}", model.name);
        }
        for &(options, expected) in model.scores {
            let arguments: Vec<_> = options.split(' ').chain(["--json"]).collect();
            let score: Value = query("score", &arguments).parse().unwrap();
            let found = score["log10_probability"].as_f64().unwrap();
            assert!((found - expected).abs() < 1e-8, "{} {options}: {found}", model.name);
        }
    }
}
