//! Builds a model, writes from it and scores a sentence: `cargo run --example quick_start`.

use ngramkit::BuildOptions;

fn main() -> ngramkit::Result<()> {
    let options = BuildOptions::default();
    let model = ngramkit::build(["corpora/sample.txt"], "models/sample.ngm", &options)?;
    println!("{}", model.generate("In the evening")?);
    println!("{:.2}", model.score("The river rose in the night.")?);
    Ok(())
}
