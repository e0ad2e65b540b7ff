//! Shows a task only the cards that it has booked.

use crate::api::agents::Task;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::shell::quoted;
use crate::base::values::{CardIdentity, is_same_uuid};
use crate::base::vocab::local_name;
use crate::knowledge::import::drivers::Gpu;

/// Returns the lines of shell that select the task's cards among `gpus`, which this machine has. Each maker's runtime
/// has its own variable. A card goes by its UUID if it has one, since numbers shift when a card fails.
pub fn visibility(task: &Task, gpus: &[Gpu]) -> Result<String> {
    let mut nvidia = Vec::new();
    let mut amd = Vec::new();
    for (name, card) in task.cards.iter().filter(|(_, card)| card.is_gpu()) {
        let found = find(card, gpus);
        let number = || name.strip_prefix("gpu")?.parse().ok();
        let index = found.map(|gpu| gpu.index).or_else(number).map(|index: usize| index.to_string());
        let selector = found.map_or(card.uuid.clone(), |gpu| gpu.uuid.clone()).or(index);
        let unknown =
            || Error::new(Code::NotFound, format!("this machine cannot tell which of its devices is `{name}`"));
        let list = if found.is_some_and(|gpu| gpu.vendor == "AMD") { &mut amd } else { &mut nvidia };
        list.push(selector.ok_or_else(unknown)?);
    }
    let mut lines = format!("export CUDA_DEVICE_ORDER=PCI_BUS_ID ROCR_VISIBLE_DEVICES={}\n", quoted(&amd.join(",")));
    // AMD's runtime applies these two on top of its own variable, to the cards that that leaves.
    lines += &if nvidia.is_empty() && !amd.is_empty() {
        "unset CUDA_VISIBLE_DEVICES HIP_VISIBLE_DEVICES\n".to_owned()
    } else {
        format!("export CUDA_VISIBLE_DEVICES={}\n", quoted(&nvidia.join(",")))
    };
    Ok(lines)
}

/// Finds a booked card among the machine's. A card that only a description knows is found by its model and its order.
pub fn find<'a>(card: &CardIdentity, gpus: &'a [Gpu]) -> Option<&'a Gpu> {
    if let Some(uuid) = &card.uuid {
        return gpus.iter().find(|gpu| gpu.uuid.as_ref().is_some_and(|own| is_same_uuid(own, uuid)));
    }
    if card.bus_address.is_some() {
        return gpus.iter().find(|gpu| gpu.bus_address == card.bus_address);
    }
    let class = card.class.as_deref().map(|class| local_name(class).to_lowercase());
    let is_of_model = |gpu: &&Gpu| {
        let mut names = [&class, &card.model].into_iter().flatten();
        names.any(|name| gpu.model.as_deref().is_some_and(|model| has_phrase(model, name)))
    };
    gpus.iter().filter(is_of_model).nth(card.order)
}

/// Whether some consecutive words of `model` spell `name`, which has only lower-case letters and digits.
fn has_phrase(model: &str, name: &str) -> bool {
    let model = model.to_lowercase();
    let words: Vec<_> = model.split(|c: char| !c.is_alphanumeric()).collect();
    (1..=words.len()).any(|length| words.windows(length).any(|phrase| phrase.concat() == name))
}
