//! State that only the backend's thread uses, and that no exit frees.
//!
//! PostgreSQL can end the process at any check for interrupts, without unwinding. `exit` then runs the destructors of
//! thread-locals, although other threads may still be reading the values, or the backend was in the middle of
//! changing them. So our thread-locals have no destructors.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::thread::LocalKey;

macro_rules! backend_local {
    ($($(#[$attribute:meta])* static $name:ident: $type:ty = $value:expr;)*) => {$(
        $(#[$attribute])*
        #[allow(clippy::missing_const_for_thread_local)]
        static $name: $crate::pg::Local<$type> = {
            use std::cell::RefCell;
            use std::mem::ManuallyDrop;
            thread_local!(static KEY: ManuallyDrop<RefCell<$type>> = ManuallyDrop::new(RefCell::new($value)));
            $crate::pg::Local(&KEY)
        };
    )*};
}
pub(crate) use backend_local;

pub struct Local<T: 'static>(pub &'static LocalKey<ManuallyDrop<RefCell<T>>>);

impl<T> Local<T> {
    #[inline]
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        self.0.with(|value| work(&mut value.borrow_mut()))
    }

    #[inline]
    pub fn replace(&self, new: T) -> T {
        self.with(|value| std::mem::replace(value, new))
    }

    #[inline]
    pub fn set(&self, new: T) {
        self.replace(new);
    }

    #[inline]
    pub fn get(&self) -> T
    where
        T: Copy,
    {
        self.with(|value| *value)
    }

    pub fn take(&self) -> T
    where
        T: Default,
    {
        self.with(std::mem::take)
    }
}
