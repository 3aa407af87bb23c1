//! An op resolver that is built once, through the library's C++ symbols.

use anyhow::{Result, bail};

use super::api::{Api, FindBuiltinOp, FindCustomOp, Handle};
use super::{Kernels, TfliteBackend};
use crate::backend::library::Library;
use crate::outcome::Fault;

const BUILTIN_CONSTRUCTOR: &str = "_ZN6tflite3ops7builtin17BuiltinOpResolverC1Ev";
const REFERENCE_CONSTRUCTOR: &str = "_ZN6tflite3ops7builtin20BuiltinRefOpResolverC1Ev";
const FIND_BUILTIN_OP: &str = "_ZNK6tflite17MutableOpResolver6FindOpENS_15BuiltinOperatorEi";
const FIND_CUSTOM_OP: &str = "_ZNK6tflite17MutableOpResolver6FindOpEPKci";

pub struct Resolver {
    object: Handle,
    find_builtin: FindBuiltinOp,
    find_custom: FindCustomOp,
    install: unsafe extern "C" fn(Handle, FindBuiltinOp, FindCustomOp, Handle),
}

// SAFETY: once it is built, the object is only read.
unsafe impl Send for Resolver {}
// SAFETY: as above.
unsafe impl Sync for Resolver {}

impl Resolver {
    /// With `None`, `TfLiteInterpreterCreate` builds the library's own resolver for each case.
    pub fn choose(settings: &TfliteBackend, library: Library, api: &Api) -> Result<Option<Self>> {
        if settings.kernels == Kernels::Reference {
            let Some(resolver) = Self::construct(REFERENCE_CONSTRUCTOR, library, api) else {
                let path = settings.library.display();
                bail!(Fault::unsupported(format!(
                    "{path} does not export BuiltinRefOpResolver, so it has no reference kernels; use --kernels=builtin"
                )));
            };
            return Ok(Some(resolver));
        }
        // Reusing a resolver saves most of a small case's time, but it is done only for the default library.
        // Other builds may register their own kernels in place of the stock ones, and those must be tested.
        let is_stock = crate::backend::library::is_default_library(&settings.library);
        Ok(is_stock.then(|| Self::construct(BUILTIN_CONSTRUCTOR, library, api)).flatten())
    }

    fn construct(constructor: &str, library: Library, api: &Api) -> Option<Self> {
        // SAFETY: member functions take the object as their first argument. The class is about 200 bytes,
        // and the block that holds it is never freed.
        unsafe {
            let construct: unsafe extern "C" fn(Handle) = library.function(constructor)?;
            let resolver = Self {
                find_builtin: library.function(FIND_BUILTIN_OP)?,
                find_custom: library.function(FIND_CUSTOM_OP)?,
                install: api.TfLiteInterpreterOptionsSetOpResolver?,
                object: Box::into_raw(Box::new([0u128; 256])).cast(),
            };
            construct(resolver.object);
            Some(resolver)
        }
    }

    /// # Safety
    /// `options` is a live `TfLiteInterpreterOptions`.
    pub unsafe fn install(&self, options: Handle) {
        // SAFETY: as the caller vouches.
        unsafe { (self.install)(options, self.find_builtin, self.find_custom, self.object) }
    }
}
