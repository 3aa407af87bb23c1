//! Where C functions come from: a shared library opened at run time, or what was linked in.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

const NEIGHBOUR_DEPTH: usize = 4;

#[derive(Clone, Copy)]
pub enum Library {
    /// Never unloaded: runtimes leave threads and thread-local destructors behind.
    Opened(&'static libloading::Library),
    /// Gives the address of a function that the linker resolved.
    #[cfg(feature = "ios")]
    Linked(fn(&str) -> Option<*const ()>),
}

impl Library {
    pub fn open(path: &Path) -> Result<Self> {
        let file = as_file(path)?;
        crate::backend::library::check_whole(&file)?;
        // SAFETY: loading runs the library's constructors, which is what the user asked for.
        let load = || unsafe { libloading::Library::new(&file) };
        let opened =
            load().or_else(|error| if load_neighbours(&file, NEIGHBOUR_DEPTH) { load() } else { Err(error) });
        let library =
            opened.map_err(|error| crate::backend::library::explain_refusal(path, &anyhow!(error)))?;
        crate::backend::loaded::note_opened(&file);
        Ok(Self::Opened(Box::leak(Box::new(library))))
    }

    /// Opens a library that may use the symbols of `runtime` without linking to it.
    pub fn open_plugin(path: &Path, runtime: &Path) -> Result<Self> {
        #[cfg(unix)]
        share_symbols_if_needed(&as_file(path)?, &as_file(runtime)?);
        #[cfg(not(unix))]
        let _ = runtime;
        Self::open(path)
    }

    pub fn exports(&self, name: &str) -> bool {
        // SAFETY: it is not called.
        unsafe { self.function::<unsafe extern "C" fn()>(name) }.is_some()
    }

    /// # Safety
    /// `F` must be the function pointer type that the library defines `name` with.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Option<F> {
        match self {
            // SAFETY: the caller vouches for the type, and the library stays loaded.
            Self::Opened(library) => unsafe { library.get::<F>(name) }.ok().map(|symbol| *symbol),
            #[cfg(feature = "ios")]
            // SAFETY: the caller vouches for the type.
            Self::Linked(find) => find(name).map(|address| unsafe { std::mem::transmute_copy(&address) }),
        }
    }
}

/// A bare name that is not a file here is left to the system's search.
fn as_file(path: &Path) -> Result<PathBuf> {
    Ok(if path.exists() { std::path::absolute(path)? } else { path.into() })
}

/// Makes the runtime's symbols global, but only for a plug-in that lacks some. Others may have their own copy of
/// TFLite's functions, which the runtime's would replace.
#[cfg(unix)]
fn share_symbols_if_needed(plugin: &Path, runtime: &Path) {
    use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY, RTLD_NOW};

    if crate::backend::library::check_whole(plugin).is_err() {
        return;
    }
    // SAFETY: the user named both libraries, and they are never unloaded.
    let open = |file: &Path, flags| unsafe { Library::open(Some(file), flags) }.map(std::mem::forget);
    let bound = open(plugin, RTLD_NOW).or_else(|_| {
        load_neighbours(plugin, NEIGHBOUR_DEPTH);
        open(plugin, RTLD_NOW)
    });
    if bound.is_err() {
        _ = open(runtime, RTLD_LAZY | RTLD_GLOBAL);
    }
}

/// Loads the libraries that `file` needs and that lie beside it, as they do in a package: the loader does not
/// look there. Returns whether there were any.
fn load_neighbours(file: &Path, depth: usize) -> bool {
    let bytes = std::fs::read(file).unwrap_or_default();
    let needed = goblin::elf::Elf::parse(&bytes).map(|elf| elf.libraries).unwrap_or_default();
    let mut loaded_any = false;
    for neighbour in needed.iter().map(|name| file.with_file_name(name)).filter(|_| depth > 0) {
        if neighbour.is_file() && crate::backend::library::check_whole(&neighbour).is_ok() {
            load_neighbours(&neighbour, depth - 1);
            // SAFETY: the library that the user named depends on it.
            loaded_any |= unsafe { libloading::Library::new(&neighbour) }.map(std::mem::forget).is_ok();
        }
    }
    loaded_any
}

/// Declares a table of C functions, and `load`, whose error is the name of a missing required one.
macro_rules! c_functions {
    (
        $(#[$doc:meta])* $table:ident
        required { $($name:ident: fn($($arg:ty),*) $(-> $result:ty)?;)* }
        optional { $($maybe:ident: fn($($maybe_arg:ty),*) $(-> $maybe_result:ty)?;)* }
    ) => {
        $(#[$doc])*
        #[allow(non_snake_case)]
        pub struct $table {
            $(pub $name: unsafe extern "C" fn($($arg),*) $(-> $result)?,)*
            $(pub $maybe: Option<unsafe extern "C" fn($($maybe_arg),*) $(-> $maybe_result)?>,)*
        }

        impl $table {
            pub fn load(library: $crate::backend::library::Library) -> Result<Self, &'static str> {
                // SAFETY: each signature is the one in the library's C headers.
                unsafe {
                    Ok(Self {
                        $($name: library.function(stringify!($name)).ok_or(stringify!($name))?,)*
                        $($maybe: library.function(stringify!($maybe)),)*
                    })
                }
            }
        }
    };
}
pub(crate) use c_functions;
