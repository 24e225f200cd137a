//! The objects beside nodes and pods that rules consult. Each is known by its kind and its key,
//! which is its name or `namespace/name`.

use super::{
    Attachment, Budget, Capacity, Claim, CsiDriver, CsiNode, Labels, NodeClaim, PodGroup,
    StorageClass, Text, Volume,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Namespace(pub Labels);

/// One kind of [`Fact`].
pub trait Stated: Into<Fact> {
    const KIND: Kind;

    fn within(fact: &Fact) -> Option<&Self>;
}

macro_rules! facts {
    ($($name:ident),*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind { $($name),* }

        impl Kind {
            pub const COUNT: usize = [$(Self::$name),*].len();
        }

        #[derive(Clone, Debug, PartialEq)]
        pub enum Fact { $($name(Box<$name>)),* }

        $(impl From<$name> for Fact {
            fn from(value: $name) -> Self {
                Self::$name(value.into())
            }
        }

        impl Stated for $name {
            const KIND: Kind = Kind::$name;

            fn within(fact: &Fact) -> Option<&Self> {
                if let Fact::$name(value) = fact { Some(value) } else { None }
            }
        })*
    };
}
facts!(
    Namespace,
    Budget,
    Claim,
    Volume,
    StorageClass,
    CsiNode,
    CsiDriver,
    Capacity,
    Attachment,
    PodGroup,
    NodeClaim
);

impl Kind {
    /// A cluster may not have these, and we work without them.
    pub fn is_custom(self) -> bool {
        matches!(self, Self::PodGroup | Self::NodeClaim)
    }
}

/// The latest on one object.
#[derive(Clone, Debug)]
pub struct News {
    pub kind: Kind,
    pub key: Text,
    /// Opaque. A write that follows from this object names it, and fails if the object has changed.
    pub version: Text,
    /// `None` if the object is gone, or bears on no rule.
    pub fact: Option<Fact>,
}

impl News {
    pub fn of<T: Stated>(key: &str, value: T) -> Self {
        Self { fact: Some(value.into()), ..Self::gone(T::KIND, key) }
    }

    pub fn gone(kind: Kind, key: &str) -> Self {
        Self { kind, key: key.into(), version: Text::default(), fact: None }
    }
}
