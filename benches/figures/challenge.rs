//! A composition problem in the Web Service Challenge's format, of any size.

use std::fmt::Write;

/// The sizes of the routes that are planted from what is provided to what is wanted.
pub const ROUTES: [usize; 4] = [30, 33, 36, 45];

/// The texts of `taxonomy.xml`, `services.xml` and `problem.xml`.
///
/// Each step of a route is offered by several services. Of the other services, one in twenty can run
/// on what the routes give, and gives something that a route uses, so there are shortcuts to find.
pub fn generated(services: usize, seed: u64) -> [String; 3] {
    let (mut random, families) = (fastrand::Rng::with_seed(seed), services / 2);
    let mut taxonomy = "<taxonomy><concept name=\"root\">".to_owned();
    for family in 0..families {
        for depth in 0..3 {
            write!(taxonomy, "<concept name=\"c{family}_{depth}\"><instance name=\"i{family}_{depth}\"/>").unwrap();
        }
        taxonomy += &"</concept>".repeat(3);
    }
    let (provided, wanted, mut fresh) = (Vec::from_iter(0..5), Vec::from_iter(5..9), 9..families);
    let (mut signatures, mut planted) = (Vec::new(), provided.clone());
    for steps in ROUTES {
        let mut layer = provided.clone();
        for step in (0..steps).step_by(3) {
            let outputs: Vec<Vec<_>> = match step + 3 < steps {
                true => (0..3).map(|_| fresh.by_ref().take(2).collect()).collect(),
                false => wanted.chunks(2).chain([&wanted[..1]]).map(<[_]>::to_vec).collect(),
            };
            for (at, outputs) in outputs.iter().enumerate() {
                let inputs: Vec<_> = layer.iter().copied().skip(at % 2).step_by(2).collect();
                signatures.extend(std::iter::repeat_n((inputs, outputs.clone()), random.usize(1..5)));
            }
            layer = outputs.concat();
            planted.extend(layer.iter().filter(|family| !wanted.contains(family)));
        }
    }
    while signatures.len() < services {
        let is_near = random.usize(..20) == 0;
        let mut some = |count: usize, is_near: bool| {
            let one = |_| if is_near { planted[random.usize(..planted.len())] } else { random.usize(fresh.clone()) };
            (0..count).map(one).collect::<Vec<_>>()
        };
        signatures.push((some(3, is_near), [some(1, is_near), some(3, false)].concat()));
    }
    random.shuffle(&mut signatures);
    let mut side = |tag: &str, families: &[usize], depths: std::ops::Range<usize>| {
        let one = |family| format!("<instance name=\"i{family}_{}\"/>", random.usize(depths.clone()));
        format!("<{tag}>{}</{tag}>", families.iter().map(one).collect::<String>())
    };
    let listed = signatures.iter().enumerate().map(|(at, (inputs, outputs))| {
        format!("<service name=\"s{at}\">{}{}</service>", side("inputs", inputs, 0..2), side("outputs", outputs, 1..3))
    });
    let listed = format!("<services>{}</services>", listed.collect::<String>());
    let task = side("provided", &provided, 2..3) + &side("wanted", &wanted, 0..1);
    [taxonomy + "</concept></taxonomy>", listed, format!("<problem><task>{task}</task></problem>")]
}
