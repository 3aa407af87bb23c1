//! Android's system properties and its log.

use std::ffi::CStr;
use std::sync::LazyLock;

use android_logger::{AndroidLogger, Config};
use log::{Level, LevelFilter, Log, Record};

use crate::report::Device;

const TAG: &str = "tflite-op-runner";

pub const WRITE_LOG: Option<fn(Level, &str)> = Some(write_log);

fn write_log(level: Level, entry: &str) {
    static LOGGER: LazyLock<AndroidLogger> = LazyLock::new(|| {
        let config = Config::default().with_tag(TAG).with_max_level(LevelFilter::Trace);
        AndroidLogger::new(config.format(|out, record| write!(out, "{}", record.args())))
    });
    LOGGER.log(&Record::builder().level(level).args(format_args!("{entry}")).build());
}

pub fn describe(device: &mut Device) {
    device.model = property(c"ro.product.model");
    if let Some(model) = &device.model {
        device.name.clone_from(model);
    }
    device.fingerprint = property(c"ro.build.fingerprint");
    // This is the binary's own ABI, which need not be the one that the device prefers.
    let abi = match device.arch.as_str() {
        "aarch64" => "arm64-v8a",
        "arm" => "armeabi-v7a",
        other => other,
    };
    device.abi = Some(abi.into());
    let is_qemu = [c"ro.kernel.qemu", c"ro.boot.qemu"].into_iter().filter_map(property).any(|set| set == "1");
    let hardware = property(c"ro.hardware").unwrap_or_default();
    device.emulated |= is_qemu || ["goldfish", "ranchu", "cutf_cvm"].contains(&hardware.as_str());
}

fn property(name: &CStr) -> Option<String> {
    let mut value = [0u8; libc::PROP_VALUE_MAX as usize];
    // SAFETY: it writes at most PROP_VALUE_MAX bytes, the terminator included.
    unsafe { libc::__system_property_get(name.as_ptr(), value.as_mut_ptr().cast()) };
    let short = CStr::from_bytes_until_nul(&value).ok()?.to_string_lossy().into_owned();
    long_property(name).or(Some(short)).filter(|value| !value.is_empty())
}

/// Since Android 8 a fingerprint may be longer than PROP_VALUE_MAX, and only a newer call returns it.
fn long_property(name: &CStr) -> Option<String> {
    use libc::{c_char, c_void};
    type Receive = unsafe extern "C" fn(*mut c_void, *const c_char, *const c_char, u32);
    type Read = unsafe extern "C" fn(*const libc::prop_info, Receive, *mut c_void);

    unsafe extern "C" fn receive(out: *mut c_void, _name: *const c_char, value: *const c_char, _serial: u32) {
        // SAFETY: `out` is the string below, and `value` is terminated.
        unsafe { *out.cast::<String>() = CStr::from_ptr(value).to_string_lossy().into_owned() };
    }

    let mut value = String::new();
    // SAFETY: `Read` is the signature in <sys/system_properties.h>, and it calls back before it returns.
    unsafe {
        let this = libloading::os::unix::Library::this();
        let read = this.get::<Read>("__system_property_read_callback").ok()?;
        let property = libc::__system_property_find(name.as_ptr());
        (!property.is_null()).then(|| read(property, receive, (&raw mut value).cast()))?;
    }
    Some(value)
}
