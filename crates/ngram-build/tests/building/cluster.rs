//! A build on a cluster, with a scheduler that runs the tasks in this process and as badly as it may.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ngram_build::cluster::{
    ClusterError, PendingStage, Scheduler, SchedulerError, Task, build_on_cluster, check_worker,
    run_task,
};
use ngram_build::{BuildOptions, Error, Report, Source};
use ngram_testkit::{random_corpus, spaced};
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::support::{Folder, MIB, random, random_limits, tokenizer, zipf_corpus};

type StageRunner<'r> = dyn Fn(&Path, &PendingStage) -> Result<(), SchedulerError> + 'r;

struct Local<'r> {
    work_dir: PathBuf,
    tasks: usize,
    run: &'r StageRunner<'r>,
}

impl Scheduler for Local<'_> {
    fn work_dir(&self) -> &Path {
        &self.work_dir
    }

    fn tasks(&self) -> usize {
        self.tasks
    }

    fn check_workers(&self, folder: &Path) -> Result<(), SchedulerError> {
        Ok(check_worker(folder)?)
    }

    fn run_stage(&self, folder: &Path, stage: &PendingStage) -> Result<(), SchedulerError> {
        (self.run)(folder, stage)
    }
}

fn in_order(folder: &Path, stage: &PendingStage) -> Result<(), SchedulerError> {
    Ok(stage.tasks.iter().try_for_each(|&task| run_task(folder, task, &()))?)
}

/// Builds `cluster.ngm`.
fn build(
    folder: &Folder,
    inputs: &[&str],
    options: &BuildOptions,
    tasks: usize,
    run: &StageRunner<'_>,
) -> Result<Report, Error> {
    let sources = inputs.iter().map(|name| Source::Path(folder.path(name))).collect();
    let scheduler = Local { work_dir: folder.path("work"), tasks, run };
    build_on_cluster(sources, &folder.path("cluster.ngm"), options, &scheduler, &())
}

fn builds_left(folder: &Folder) -> usize {
    fs::read_dir(folder.path("work")).unwrap().count()
}

#[track_caller]
fn check(
    folder: &Folder,
    inputs: &[&str],
    options: &BuildOptions,
    tasks: usize,
    run: &StageRunner<'_>,
) {
    let alone = folder.build(inputs, "alone.ngm", options).unwrap();
    let shared = build(folder, inputs, options, tasks, run).unwrap();
    folder.assert_same("alone.ngm", "cluster.ngm", (inputs, options, tasks));
    assert_eq!(shared.remarks(), alone.remarks());
    assert_eq!(builds_left(folder), 0);
}

/// Stops the build, as a lost connection would, before task number `tasks` of `stage`.
fn stop_at(
    stage: usize,
    tasks: usize,
) -> impl Fn(&Path, &PendingStage) -> Result<(), SchedulerError> {
    move |folder, pending| {
        if pending.number < stage {
            return in_order(folder, pending);
        }
        pending.tasks.iter().take(tasks).try_for_each(|&task| run_task(folder, task, &()))?;
        Err("the scheduler is gone".into())
    }
}

fn scene() -> (Folder, BuildOptions) {
    let folder = Folder::new();
    folder.write("in.txt", zipf_corpus(1, 20_000, 500, 20));
    (folder, spaced(3))
}

#[test]
fn any_tasks_in_any_order_give_the_bytes_of_one_machine() {
    for seed in 0..60 {
        let folder = Folder::new();
        folder.write("in.txt", random_corpus(seed) + "w1 <unk>\n");
        folder.write("list.txt", "w1\nw3\nw4\nw9\nunseen\n");
        let mut options = random_limits(seed, spaced([1, 2, 3, 5, 9][seed as usize % 5]));
        if options.max_vocab.is_none() && seed % 3 == 0 {
            options.vocab = Some(folder.path("list.txt"));
        }
        let shuffled = |folder: &Path, stage: &PendingStage| {
            let mut stage = stage.clone();
            stage.tasks.shuffle(&mut random(seed));
            in_order(folder, &stage)
        };
        check(&folder, &["in.txt"], &options, random(seed).random_range(1..20), &shuffled);
    }
}

#[test]
fn every_stage_of_a_larger_corpus_is_shared() {
    let folder = Folder::new();
    folder.write("in.txt", zipf_corpus(2, 600_000, 30_000, 30));
    let counted = |folder: &Path, stage: &PendingStage| {
        let is_shared = !["ranking", "layout"].contains(&&*stage.name);
        assert!(!is_shared || (9..=12).contains(&stage.tasks.len()), "{stage:?}");
        in_order(folder, stage)
    };
    check(&folder, &["in.txt"], &spaced(5).with_memory(40 * MIB), 12, &counted);
}

#[test]
fn files_that_pass_the_cache_by_give_the_same_bytes() {
    let folder = Folder::new();
    folder.write("in.txt", zipf_corpus(2, 200_000, 10_000, 30));
    // The driver would plan so only for a corpus that outgrows this machine's cache.
    let direct = |work: &Path, stage: &PendingStage| {
        if stage.number == 0 {
            let plan = fs::read_to_string(work.join("plan.json"))?;
            let (before, after) = plan.split_once("\"bypasses_cache\":false").unwrap();
            fs::write(work.join("plan.json"), [before, "\"bypasses_cache\":true", after].concat())?;
        }
        in_order(work, stage)
    };
    for memory in [40, 512] {
        check(&folder, &["in.txt"], &spaced(4).with_memory(memory * MIB), 3, &direct);
    }
}

#[test]
fn prose_tables_folders_and_models() {
    let folder = Folder::new();
    let sample =
        fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../corpora/sample.txt"));
    let lines = zipf_corpus(3, 5000, 300, 12);
    let each = |form: fn(&str) -> String| lines.lines().map(form).collect::<String>();
    folder.write("texts/sample.txt", sample.unwrap());
    folder.write("texts/items.txt", &lines);
    folder.write("texts/empty.txt", "");
    folder.write("texts/picture.png", b"\x89PNG\0\0\0\0");
    folder.write("rows.jsonl", each(|line| format!("{{\"text\":\"{line}. And more.\"}}\n")));
    folder.write("rows.csv", format!("id,text\n{}", each(|line| format!("7,{line}\n"))));
    folder.succeeds("texts --lowercase --order 4 -o old.ngm");
    let subwords = BuildOptions::default().with_tokenizer(tokenizer("unigram.model"));
    // A run of unknown characters is one piece, here longer than a page.
    folder.write("runs.txt", format!("the {}\n", "\u{2603}".repeat(300_000)));
    check(&folder, &["texts", "runs.txt"], &subwords, 4, &in_order);
    for tasks in [1, 7, 30] {
        let inputs = ["texts", "old.ngm", "rows.jsonl", "rows.csv", "old.ngm"];
        check(&folder, &inputs, &BuildOptions::default(), tasks, &in_order);
    }
}

#[test]
fn tasks_that_run_twice_at_once_or_again_much_later() {
    let (folder, options) = scene();
    let earlier: Mutex<Vec<Task>> = Mutex::default();
    let wasteful = |folder: &Path, stage: &PendingStage| {
        std::thread::scope(|scope| {
            scope.spawn(|| in_order(folder, stage).unwrap());
            in_order(folder, stage).unwrap();
        });
        let mut earlier = earlier.lock().unwrap();
        earlier.extend(&stage.tasks);
        Ok(earlier.iter().try_for_each(|&task| run_task(folder, task, &()))?)
    };
    check(&folder, &["in.txt"], &options, 5, &wasteful);
}

#[test]
fn a_new_driver_goes_on_from_any_stage() {
    let (folder, options) = scene();
    for stopped_stage in 0..11 {
        let error =
            build(&folder, &["in.txt"], &options, 5, &stop_at(stopped_stage, 1)).unwrap_err();
        assert!(matches!(error, Error::Cluster(ClusterError::Scheduler(_))), "{error}");
        let resumed = |folder: &Path, stage: &PendingStage| {
            assert!(stage.number >= stopped_stage);
            assert_eq!(stage.finished_tasks, usize::from(stage.number == stopped_stage));
            in_order(folder, stage)
        };
        // The cluster may have another size by now.
        check(&folder, &["in.txt"], &options, 9, &resumed);
    }
}

#[test]
fn other_options_or_changed_inputs_start_afresh() {
    let (folder, options) = scene();
    build(&folder, &["in.txt"], &options, 4, &stop_at(4, 1)).unwrap_err();
    check(&folder, &["in.txt"], &options.clone().with_prune([0, 1]), 4, &in_order);

    build(&folder, &["in.txt"], &options, 4, &stop_at(4, 1)).unwrap_err();
    let same_size = String::from_utf8(folder.read("in.txt")).unwrap().replace("w1 ", "x1 ");
    folder.write("in.txt", same_size);
    check(&folder, &["in.txt"], &options, 4, &in_order);
}

#[test]
fn damaged_work_gives_an_error_or_the_right_model() {
    let (folder, options) = scene();
    folder.build(&["in.txt"], "alone.ngm", &options).unwrap();
    let mut refused = 0;
    for seed in 0..50 {
        let damaging = |work: &Path, stage: &PendingStage| {
            in_order(work, stage)?;
            if stage.number == seed as usize % 10 {
                let path = work.join(&stage.name).join("0");
                let mut bytes = fs::read(&path)?;
                let at = random(seed).random_range(0..bytes.len());
                match seed / 10 {
                    0 => bytes.truncate(at),
                    1 => bytes[at..].fill(0),
                    _ => bytes[at] ^= 4,
                }
                fs::write(path, bytes)?;
            }
            Ok(())
        };
        match build(&folder, &["in.txt"], &options, 3, &damaging) {
            Ok(_) => folder.assert_same("alone.ngm", "cluster.ngm", seed),
            Err(error) => {
                assert!(error.to_string().contains("is damaged"), "{seed}: {error}");
                refused += 1;
            }
        }
        assert_eq!(builds_left(&folder), 0);
    }
    assert!(refused > 30, "{refused}");
}

#[test]
fn bad_input_leaves_nothing_behind() {
    let (folder, options) = scene();
    folder.write("latin.txt", b"caf\xE9\n");
    folder.write("blank.txt", "\n");
    fs::create_dir(folder.path("none")).unwrap();
    for (inputs, cause) in [
        (&["in.txt", "latin.txt"][..], "latin.txt"),
        (&["blank.txt"], "is empty"),
        (&["none"], "is empty"),
        (&["missing.txt"], "missing.txt"),
        (&["."], "is inside the input"),
    ] {
        let error = build(&folder, inputs, &options, 3, &in_order).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
        assert_eq!(builds_left(&folder), 0);
    }
    assert!(!folder.path("cluster.ngm").exists());
}

#[test]
fn workers_and_drivers_that_do_not_belong() {
    let (folder, options) = scene();
    let elsewhere = check_worker(&folder.path("not-mounted"));
    assert!(matches!(elsewhere, Err(Error::Cluster(ClusterError::NotShared(_)))));
    let probing = |work: &Path, stage: &PendingStage| {
        if stage.number == 0 {
            let second = build(&folder, &["in.txt"], &options, 3, &in_order);
            assert!(matches!(second, Err(Error::Cluster(ClusterError::InUse(_)))), "{second:?}");

            let plan = fs::read_to_string(work.join("plan.json"))?;
            fs::write(work.join("plan.json"), plan.replace(env!("CARGO_PKG_VERSION"), "0.0.7"))?;
            for outcome in [check_worker(work), run_task(work, stage.tasks[0], &())] {
                assert!(matches!(
                    outcome,
                    Err(Error::Cluster(ClusterError::VersionsDiffer { .. }))
                ));
            }
            fs::write(work.join("plan.json"), plan)?;

            let text = folder.read("in.txt");
            folder.write("in.txt", [&text[..], b"more\n"].concat());
            let grown = run_task(work, stage.tasks[0], &());
            assert!(matches!(grown, Err(Error::Cluster(ClusterError::InputDiffers(_)))));
            folder.write("in.txt", text);
        }
        in_order(work, stage)
    };
    check(&folder, &["in.txt"], &options, 3, &probing);
}
