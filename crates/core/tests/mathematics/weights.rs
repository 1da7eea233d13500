//! Levels are exact. The histories and the readers' tests cover the weights that are made of them.

use tagsim_core::level;

use crate::brute_force;

#[test]
fn a_level_is_the_logarithm_of_the_fourth_power() {
    let steps = (0..128).map(|level| (1_u128 << level).isqrt().isqrt() as u64);
    for x in (0..5000).chain(steps.flat_map(|step| [step - 1, step, step + 1])) {
        assert_eq!(level(x), brute_force::level(x), "{x}");
    }
}

#[test]
fn the_largest_numbers_have_levels() {
    let root = (1_u128 << 127).isqrt() as u64;
    assert_eq!([1 << 63, root, root + 1, u64::MAX].map(level), [252, 253, 254, 255]);
}
