//! Messages of `import`.
