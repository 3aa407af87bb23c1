//! Work that is spread over the cores before a run starts.

use std::sync::atomic::{AtomicUsize, Ordering};

/// Starting more threads than this costs more than they save.
const MOST_THREADS: usize = 4;

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The result for each item, in order. Every thread has ended when this returns, so the caller may still fork.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        Vec::from_iter(numbers.map_while(|number| Some((number, work(items.get(number)?)))))
    };
    let mut results = std::thread::scope(|scope| {
        let start = |_| std::thread::Builder::new().spawn_scoped(scope, take_turns).ok();
        let helpers = Vec::from_iter((1..cores().min(items.len()).min(MOST_THREADS)).filter_map(start));
        let mut results = take_turns();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_unstable_by_key(|(number, _)| *number);
    results.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn results_keep_the_order_of_their_items() {
        let items = Vec::from_iter(0..200);
        let slowly = |item: &u64| {
            std::thread::sleep(std::time::Duration::from_micros(item % 3 * 100));
            *item
        };
        assert_eq!(super::map(&items, slowly), items);
    }
}
