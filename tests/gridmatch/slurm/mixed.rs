//! Outside jobs and bookings of every kind, mixed at random. Whatever is shown as enforced must start its job.

use super::*;

on_both_versions!(enforced_bookings_start_where_memory_is_counted, enforced_bookings_start_where_it_is_not);

const NODES: [(&str, &str); 6] =
    [("n1", "main"), ("n2", "main"), ("n3", "main"), ("n4", "main"), ("mix", "gpu"), ("quad", "gpu")];
const MODELS: [(&str, &str); 3] = [("T4", "mix"), ("A100", "mix"), ("V100", "quad")];

struct Booked {
    id: String,
    login: &'static str,
    /// The cards that its job must get, as Slurm writes them.
    cards: Option<String>,
}

fn enforced_bookings_start_where_memory_is_counted(version: SlurmVersion) {
    mix(&Cluster::start(version), 1 + version as u64);
}

fn enforced_bookings_start_where_it_is_not(version: SlurmVersion) {
    mix(&Cluster::of_cores(version), 3 + version as u64);
}

fn submit_outside_job(cluster: &Cluster, random: &mut fastrand::Rng) {
    let (node, partition) = random.choice(NODES).unwrap();
    let model = random.choice(MODELS).filter(|(_, own)| *own == node).map(|(model, _)| model.to_lowercase());
    let cards = model.map(|model| format!("--gres=gpu:{model}:1")).unwrap_or_default();
    let size = format!("-c {} --mem={}G -t {}", random.u32(1..8), random.u32(1..30), random.u32(20..200));
    cluster.slurm.submit("eve", &format!("sbatch -p {partition} -w {node} {size} {cards}"));
}

fn book_something(cluster: &Cluster, random: &mut fastrand::Rng, kind: usize) -> Option<Booked> {
    let (model, _) = random.choice(MODELS).unwrap();
    let count = random.u32(1..=2);
    let (goal, flags) = match kind {
        0 => (format!("{count} {model}"), String::new()),
        1 => ("cpus = 16".to_owned(), format!("--cpus {} --nodes {count}", random.u32(1..7))),
        _ => ("cpus = 16".to_owned(), "--exclusive".to_owned()),
    };
    let login = random.choice(["ada", "bob"]).unwrap();
    let words = ["book", &goal, "--at", "now", "--for", "1h", "--json"].into_iter().chain(flags.split_whitespace());
    let outcome = cluster.as_user(login, &Vec::from_iter(words));
    assert!(outcome.status <= 1, "{}", outcome.out);
    let cards = (kind == 0).then(|| format!(" GRES=gpu:{}:{count}(", model.to_lowercase()));
    (outcome.status == 0).then(|| Booked { id: text(&outcome.json()["id"]), login, cards })
}

fn mix(cluster: &Cluster, seed: u64) {
    let seed = std::env::var("GRIDMATCH_TEST_SEED").map_or(seed, |seed| seed.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(seed);
    let slurm = &cluster.slurm;
    let mut bookings = Vec::new();
    for kind in [2, 0, 1, 0, 1, 0, 2, 1, 0, 1] {
        (0..random.u32(0..3)).for_each(|_| submit_outside_job(cluster, &mut random));
        bookings.extend(book_something(cluster, &mut random, kind));
    }
    let is_answered =
        |shown: &Value| shown["enforced"] == true || shown["refusal"].is_string() || shown["problem"].is_string();
    bookings.iter().for_each(|it| cluster.until(&it.id, "it was answered", is_answered));
    // Outside jobs now take all that they can get.
    for (node, partition) in NODES {
        let cards = if partition == "gpu" { "--gres=gpu:1" } else { "" };
        slurm.submit("eve", &format!("sbatch -p {partition} -w {node} -a 1-4 -c 4 --mem=12G -t 10 {cards}"));
    }
    eventually("Slurm had looked at them", || !slurm.ok("squeue -h -t pending -o %r").contains("None"));

    random.shuffle(&mut bookings);
    let mut started = 0;
    for Booked { id, login, cards } in &bookings {
        let shown = cluster.ada(&["show", id]);
        if shown["enforced"] == false {
            continue;
        }
        for line in shown["submit"].as_array().unwrap() {
            let job = slurm.submit(login, &text(line));
            // No other job ends while this test runs, so one that starts at all has waited for none.
            let what = format!("seed {seed}: the job of {shown:#} ran");
            eventually(&what, || slurm.state_of(&job).starts_with("RUNNING"));
            let details = slurm.ok(&format!("scontrol -d show job {job}"));
            assert!(cards.as_ref().is_none_or(|cards| details.contains(cards)), "seed {seed}: {cards:?}, {details}");
        }
        started += 1;
    }
    println!("seed {seed}: {started} of {} bookings were enforced", bookings.len());
    assert!(started >= 4, "seed {seed}: only {started} of {} bookings were enforced", bookings.len());
}
