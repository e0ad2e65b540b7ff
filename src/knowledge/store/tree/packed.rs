//! Packs a run of sorted keys into bytes.
//!
//! A key is packed as its differences from the key before, which are small numbers. The first number gives the first
//! component that differs and by how much. One more number follows for each later component.

/// The bits of a key's first number that say which component differs.
const COMPONENT_BITS: u32 = 2;
/// The bits at the top of an id that give its kind.
const KIND_BITS: u32 = 2;

/// Packs the keys that come after `first`.
pub fn pack<const N: usize>(first: [u32; N], keys: impl Iterator<Item = [u32; N]>) -> Vec<u8> {
    let mut numbers = Vec::<u64>::with_capacity(1 << 12);
    let mut last = first;
    keys.for_each(|key| {
        let Some(changed) = (0..N).find(|at| key[*at] != last[*at]) else { return };
        numbers.push(u64::from(difference(last[changed], key[changed])) << COMPONENT_BITS | changed as u64);
        numbers.extend((changed + 1..N).map(|at| u64::from(difference(last[at], key[at]))));
        last = key;
    });
    postcard::to_extend(&numbers, Vec::with_capacity(2 * numbers.len())).expect("any numbers can be written")
}

/// Returns `first` and the keys that were packed after it.
pub fn unpack<const N: usize>(first: [u32; N], bytes: &[u8]) -> Vec<[u32; N]> {
    let numbers: Vec<u64> = postcard::from_bytes(bytes).expect("the image's checksum was right");
    let mut keys = Vec::with_capacity(numbers.len() + 1);
    keys.push(first);
    let mut key = first;
    let mut numbers = numbers.into_iter();
    while let Some(number) = numbers.next() {
        let changed = number as usize % (1 << COMPONENT_BITS);
        key[changed] = with_difference(key[changed], (number >> COMPONENT_BITS) as u32);
        for (component, difference) in key[changed + 1..].iter_mut().zip(&mut numbers) {
            *component = with_difference(*component, difference as u32);
        }
        keys.push(key);
    }
    keys
}

/// The difference between two ids, as a number that is small if their slots are close. For that, the bits of their
/// kinds and then the sign are moved to the low end.
fn difference(from: u32, to: u32) -> u32 {
    let signed = to.rotate_left(KIND_BITS).wrapping_sub(from.rotate_left(KIND_BITS)) as i32;
    ((signed << 1) ^ (signed >> 31)) as u32
}

/// The inverse of [`difference`].
fn with_difference(from: u32, difference: u32) -> u32 {
    let signed = (difference >> 1) ^ (difference & 1).wrapping_neg();
    from.rotate_left(KIND_BITS).wrapping_add(signed).rotate_right(KIND_BITS)
}
