//! Work on several threads, consumed in order.

use std::panic::catch_unwind;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Barrier, mpsc};
use std::thread::yield_now;

use ngram_core::raw::parallel::ordered;

#[test]
fn results_come_in_order_and_few_are_ahead() {
    for (threads, ahead) in [(1, 1), (2, 0), (3, 2), (4, 7), (4, usize::MAX)] {
        let consumed = AtomicUsize::new(0);
        let mut workers = vec![0; threads];
        let items = (0..300).inspect(|item| assert!(item - consumed.load(SeqCst) < ahead.max(1)));
        let work = |served: &mut usize, item: usize| {
            *served += 1;
            (0..item * 7 % 3).for_each(|_| yield_now());
            Ok::<_, ()>(item)
        };
        let consume = |item| if item == consumed.fetch_add(1, SeqCst) { Ok(()) } else { Err(()) };
        assert_eq!(ordered(items, &mut workers, ahead, work, consume), Ok(()));
        assert_eq!((consumed.into_inner(), workers.iter().sum()), (300, 300));
    }
}

#[test]
fn the_earliest_error_ends_endless_work() {
    let both_started = Barrier::new(2);
    let mut consumed = Vec::new();
    let work = |(): &mut (), item: u32| {
        if matches!(item, 5 | 6) {
            both_started.wait();
        }
        if item < 5 { Ok(item) } else { Err(item) }
    };
    let consume = |item| {
        consumed.push(item);
        Ok(())
    };
    assert_eq!(ordered(0.., &mut [(); 3], 8, work, consume), Err(5));
    assert_eq!(consumed, [0, 1, 2, 3, 4]);

    let consume = |item| if item < 9 { Ok(()) } else { Err(item) };
    assert_eq!(ordered(0u32.., &mut [(); 3], 8, |(), item| Ok(item), consume), Err(9));
}

#[test]
fn a_result_is_consumed_while_the_next_item_is_awaited() {
    let (sender, items) = mpsc::channel();
    sender.send(0).unwrap();
    let mut sender = Some(sender);
    let mut last = 0;
    let consume = |item| {
        sender.take_if(|_| item == 50);
        last = item;
        sender.iter().try_for_each(|sender| sender.send(item + 1))
    };
    ordered(items.into_iter(), &mut [(); 3], 4, |(), item| Ok(item), consume).unwrap();
    assert_eq!(last, 50);
}

#[test]
fn a_panic_reaches_the_caller() {
    for place in ["items", "work", "consume"] {
        let pass = move |here, item: u32| {
            assert!((here, item) != (place, 20));
            item
        };
        let run = || {
            let items = (0..).map(|item| pass("items", item));
            let consume = |item| u8::try_from(pass("consume", item)).map(drop);
            ordered(items, &mut [(); 3], 2, |(), item| Ok(pass("work", item)), consume)
        };
        assert!(catch_unwind(run).is_err(), "{place}");
    }
}
