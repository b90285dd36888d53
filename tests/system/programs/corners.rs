// What is easily taken for something else.
#![allow(dead_code, improper_ctypes_definitions)]
use std::cell::{Ref, RefCell};
use std::convert::Infallible;
use std::hint::black_box;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

struct Message {
    data: u32,
    ptr: u32,
}

#[repr(i32)]
enum Signed {
    Low(u8) = -1,
    High(u8) = 255,
}

#[repr(i64)]
enum Wide {
    Low(u8) = -2,
    High(u8) = 1 << 40,
}

struct All<'a> {
    failed: Result<(), u8>,
    absent: Option<[u8; 4]>,
    sure: Result<u32, Infallible>,
    signed: [Signed; 2],
    wide: Wide,
    one: Rc<i32>,
    counted: Rc<Message>,
    locked: Arc<Mutex<Message>>,
    borrowed: Ref<'a, str>,
}

fn look(all: &All) {
    black_box(all);
}

#[no_mangle]
extern "C" fn pair_for_c(n: u32) -> (u32, u32) {
    (n + 1, n + 200)
}

fn main() {
    let text = RefCell::new(String::from("xy"));
    look(&All {
        failed: Err(1),
        absent: None,
        sure: Ok(3),
        signed: [Signed::Low(1), Signed::High(2)],
        wide: Wide::Low(3),
        one: Rc::new(1),
        counted: Rc::new(Message { data: 1, ptr: 2 }),
        locked: Arc::new(Mutex::new(Message { data: 3, ptr: 4 })),
        borrowed: Ref::map(text.borrow(), |text| &text[..]),
    });
    black_box(pair_for_c(black_box(1)));
}
