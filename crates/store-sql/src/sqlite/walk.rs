//! Telling rows apart: by `rowid`, or else by the primary key.

use async_trait::async_trait;
use stores::walk::Reference;
use stores::{ColumnStructure, Dialect, ErrorKind, Result, Structure, TableName};

use super::syntax::SqliteSyntax;
use super::types::Affinity;
use super::{Sqlite, catalog};
use crate::walk::{self, Identity, Walking, collation};

#[async_trait]
impl Walking for Sqlite {
    async fn references(&mut self) -> Result<Vec<Reference>> {
        self.thread.call(|file| catalog::references(file.db()?)).await
    }

    async fn identity(&mut self, table: &Structure) -> Result<Identity> {
        let name = table.name.table.clone();
        if self.thread.call(move |file| catalog::has_rowid(file.db()?, &name)).await? {
            let is_free = |name: &&str| {
                !table.columns.iter().any(|column| column.name.eq_ignore_ascii_case(name))
            };
            let rowid = ["rowid", "_rowid_", "oid"].into_iter().find(is_free).ok_or_else(|| {
                ErrorKind::InvalidInput.because("its columns hide all three names of the rowid")
            })?;
            return Ok(Identity::by(rowid.to_owned(), rowid.to_owned()));
        }
        let key = table.primary_key.iter().flat_map(|key| &key.columns);
        let names: Vec<_> = key.map(|column| SqliteSyntax.identifier(&column.name)).collect();
        // `quote` ends a text at a NUL.
        let literals = names.iter().map(|name| {
            format!(
                "iif(typeof({name}) = 'text', 'X''' || hex({name}) || '''||''''', quote({name}))"
            )
        });
        let expression = format!("'(' || {} || ')'", Vec::from_iter(literals).join(" || ',' || "));
        let names = names.join(", ");
        // Bare `VALUES` would not be looked up in the key.
        let among =
            move |ids: &[_]| format!("({names}) IN (SELECT * FROM (VALUES {}))", walk::list(ids));
        Ok(Identity { expression, among: Box::new(among) })
    }

    fn analysis(&self, table: &TableName) -> String {
        format!("ANALYZE main.{}", SqliteSyntax.table(table))
    }

    /// The parent's affinity and collation decide. A `+` takes the child's own affinity away.
    fn comparable(
        &self,
        value: String,
        child: &ColumnStructure,
        parent: &ColumnStructure,
    ) -> String {
        let [own, parents] = [child, parent].map(|column| Affinity::of(&column.declared));
        let sign = if own != parents && parents == Affinity::Text { "+" } else { "" };
        let [own, parents] = [child, parent].map(|column| collation(column).unwrap_or("BINARY"));
        match own.eq_ignore_ascii_case(parents) {
            true => format!("{sign}{value}"),
            false => format!("{sign}{value} COLLATE {}", SqliteSyntax.identifier(parents)),
        }
    }
}
