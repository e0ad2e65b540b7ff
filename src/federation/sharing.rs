//! Decides how many nodes each broker is to give for each goal of a booking that spans brokers.

use std::cmp::Reverse;

/// Divides the `wanted` number of nodes for each goal among the brokers. `rooms[broker][goal]` is how many nodes are
/// available, and the result has the same shape. Returns `None` if some goal cannot get enough.
///
/// One node may be counted as available for several goals. So the goal with the least to spare chooses first, and each
/// goal avoids the nodes that others may have taken. Beyond that it uses the fewest brokers, and among equals the
/// first.
pub fn share_out(wanted: &[usize], rooms: &[Vec<usize>]) -> Option<Vec<Vec<usize>>> {
    let mut shares = vec![vec![0; wanted.len()]; rooms.len()];
    let mut goals: Vec<_> = (0..wanted.len()).collect();
    goals.sort_by_key(|goal| rooms.iter().map(|room| room[*goal]).sum::<usize>().saturating_sub(wanted[*goal]));
    for goal in goals {
        let taken: Vec<usize> = shares.iter().map(|own| own.iter().sum()).collect();
        let mut lacking = wanted[goal];
        // The first pass uses only nodes that other goals cannot have taken. The second uses those that they may have.
        for is_certain in [true, false] {
            let left =
                |at: usize| (rooms[at][goal] - shares[at][goal]).saturating_sub(if is_certain { taken[at] } else { 0 });
            let mut brokers: Vec<_> = (0..rooms.len()).map(|at| (at, left(at))).collect();
            brokers.sort_by_key(|(_, left)| Reverse(lacking.min(*left)));
            for (at, left) in brokers {
                shares[at][goal] += left.min(lacking);
                lacking -= left.min(lacking);
            }
        }
        if lacking > 0 {
            return None;
        }
    }
    Some(shares)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scarcest_goal_chooses_first_and_the_fewest_brokers_are_taken() {
        assert_eq!(share_out(&[1, 1], &[vec![1, 1], vec![1, 0]]), Some(vec![vec![0, 1], vec![1, 0]]));
        assert_eq!(share_out(&[5], &[vec![1], vec![2], vec![3]]), Some(vec![vec![0], vec![2], vec![3]]));
        assert_eq!(share_out(&[7], &[vec![1], vec![2], vec![3]]), None);
    }
}
