//! Addresses of modules, resources and providers. Each is displayed, parsed and serialised in the
//! syntax that users write.

mod error;
mod module;
mod parse;
mod provider;
mod resource;
mod target;

pub use error::AddressError;
pub use module::*;
pub use provider::*;
pub use resource::*;
pub use target::*;

macro_rules! impl_string_serialization {
    ($($name:ty),*) => {$(
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    )*};
}

impl_string_serialization!(
    ModulePath,
    ModuleInstance,
    ConfigResource,
    ResourceAddr,
    InstanceAddr,
    Target
);
impl_string_serialization!(ProviderSource, ProviderConfig);
