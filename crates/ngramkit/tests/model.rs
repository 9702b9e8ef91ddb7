//! The crate as a Rust user meets it.

use std::fs;
use std::path::Path;

use ngramkit::{
    BuildOptions, Count, Error, ErrorKind, GenerateOptions, Model, ModelError, Observer, Smoothing,
    Source,
};

const PETS: &str = "This is my cat. This is my house. This is my dog. This is my computer.";

fn build(folder: &Path, name: &str, text: &str) -> Model {
    let corpus = folder.join(format!("{name}.txt"));
    fs::write(&corpus, text).unwrap();
    ngramkit::build([corpus], folder.join(format!("{name}.ngm")), &BuildOptions::default()).unwrap()
}

#[test]
fn a_model_counts_scores_and_generates() {
    let folder = tempfile::tempdir().unwrap();
    let model = build(folder.path(), "pets", PETS);
    assert_eq!(model.count("is my").unwrap(), Count::Exact(4));
    assert!(model.generate("This is").unwrap().starts_with("This is"));

    let counted = model.with_smoothing(Smoothing::None).unwrap();
    assert_eq!(counted.probability("cat", "is my").unwrap(), 0.25);
    assert_eq!(counted.next("This is", 5).unwrap().next.len(), 1);
    // The two share their working memory, and neither may get the other's scores from it.
    let smoothed = model.score("This is my cat.").unwrap();
    assert!((counted.score("This is my cat.").unwrap() - 0.25_f64.log10()).abs() < 1e-12);
    assert_eq!(model.score("This is my cat.").unwrap(), smoothed);
    assert!(smoothed < 0.25_f64.log10());

    let whole = model.evaluate([folder.path().join("pets.txt")]).unwrap();
    assert!((whole.perplexity - model.perplexity(PETS).unwrap()).abs() < 1e-9);
}

#[test]
fn handles_borrow_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let model = build(folder.path(), "pets", PETS);
    let from_bytes = Model::from_bytes(fs::read(model.opened().path()).unwrap()).unwrap();
    let generator = model.generator(&GenerateOptions::default()).unwrap();
    let expected = model.sample(&generator, "", 7, &()).unwrap().text;
    drop(model);
    let draw = move || from_bytes.sample(&generator, "", 7, &()).unwrap().text;
    assert_eq!(std::thread::spawn(draw).join().unwrap(), expected);
}

#[test]
fn a_mixture_weighs_its_parts() {
    let folder = tempfile::tempdir().unwrap();
    let parts = [build(folder.path(), "a", PETS), build(folder.path(), "b", "This was my cat.")];
    let [first, second] = parts.each_ref().map(|part| part.probability("cat", "my").unwrap());
    let mixed = Model::mixture(&parts, &[3.0, 1.0]).unwrap().probability("cat", "my").unwrap();
    assert!((mixed - (0.75 * first + 0.25 * second)).abs() < 1e-9);
}

#[test]
fn errors_can_be_told_apart() {
    struct Cancel;
    impl Observer for Cancel {
        fn is_cancelled(&self) -> bool {
            true
        }
    }

    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    let model = build(folder.path(), "pets", PETS);
    let options = BuildOptions::default();
    let mut damaged = fs::read(path("pets.ngm")).unwrap();
    let middle = damaged.len() / 2;
    damaged[middle] ^= 1;
    fs::write(path("damaged.ngm"), damaged).unwrap();
    fs::write(path("empty.txt"), "").unwrap();

    let in_merge = ngramkit::build([path("damaged.ngm")], path("out.ngm"), &options).unwrap_err();
    assert!(matches!(in_merge, Error::Model(ModelError::Damaged { .. })), "{in_merge}");
    for name in ["lm.arpa", "LM.ARPA.gz"] {
        let error = ngramkit::build([path("pets.txt")], path(name), &options).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Usage, "{error}");
    }
    let no_labels = Error::from(ngramkit::decoding::Alphabet::new(&[""]).unwrap_err());
    assert_eq!(no_labels.kind(), ErrorKind::Usage);
    let missing = Model::open(path("missing.ngm")).unwrap_err();
    assert_eq!(missing.io_error().unwrap().kind(), std::io::ErrorKind::NotFound);
    let empty = ngramkit::build([path("empty.txt")], path("out.ngm"), &options).unwrap_err();
    let negative = GenerateOptions { temperature: Some(-1.0), ..Default::default() };
    let wrong = model.generator(&negative).map(drop).unwrap_err();
    let sources = vec![Source::Path(path("pets.txt"))];
    let cancelled = ngramkit::build_with(sources, path("out.ngm"), &options, &Cancel).unwrap_err();

    use ErrorKind::*;
    let errors = [in_merge, missing, empty, wrong, cancelled];
    assert_eq!(errors.each_ref().map(Error::kind), [BadModel, Io, BadInput, Usage, Cancelled]);
    assert!(errors.iter().all(|error| !error.to_string().contains("--")));
}

#[test]
fn a_mixture_says_when_it_takes_the_tokens_of_a_later_part() {
    let folder = tempfile::tempdir().unwrap();
    let prose = build(folder.path(), "pets", PETS);
    let arpa = "\\data\\\nngram 1=3\n\n\\1-grams:\n-99 <s>\n-0.3 </s>\n-0.3 This\n\n\\end\\\n";
    let arpa = Model::from_bytes(arpa.as_bytes()).unwrap();
    let is_noted = |parts: [&Model; 2]| {
        let mixture = Model::mixture(&parts.map(Model::clone), &[0.5, 0.5]).unwrap();
        mixture.opened().notes().iter().any(|note| note.contains("by the rules of"))
    };
    assert!(is_noted([&arpa, &prose]));
    assert!(!is_noted([&prose, &arpa]));
}
