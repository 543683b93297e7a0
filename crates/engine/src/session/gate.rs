//! Whether a rule had the data to find anything.

use std::sync::Arc;

use anyhow::Result;
use ascq_base::say;
use ascq_read::registry;
use futures::FutureExt;
use futures::future::BoxFuture;

use super::planner::Planner;
use super::run::{Call, Run};
use crate::answer::cell;
use crate::library::syntax;

impl Run {
    /// A rule says so itself, with `@undecided`. Else one of the user's is undecided if any table or evidence that it reads is empty.
    pub(super) fn undecided(self: &Arc<Self>, call: Call) -> BoxFuture<'static, Result<Vec<String>>> {
        let run = self.clone();
        async move {
            let main = run.main_of(call.clone())?;
            if let Some(name) = call.query.header.undecided.as_ref().or(main.query.header.undecided.as_ref()) {
                return cell::first_column(&run.rows(run.related(&call, name)?).await?);
            }
            let (library, mut reasons) = (&run.engine.library, Vec::new());
            if main.query.is_built_in {
                return Ok(reasons);
            }
            if main.query.header.collects {
                for member in library.collected_by(&main.query) {
                    reasons.extend(run.undecided(run.call(member, &main.scope, &main.params)?).await?);
                }
                return Ok(reasons);
            }
            let planner = Planner { run: &run, scope: &main.scope, params: &main.params, query: Some(&main.query) };
            for mention in syntax::mentions(&mut main.query.statement()?.clone()) {
                let Some(scope) = planner.scope_of(&mention)? else { continue };
                let must_have_rows = match library.find(mention.name()) {
                    // Its arguments may be all that makes it run.
                    Some(_) if mention.args.is_some() => false,
                    Some(query) => {
                        let used = run.call(query, &scope, &main.params)?;
                        let is_evidence =
                            query.is_built_in && run.main_of(used.clone())?.query.header.finding.is_none();
                        reasons.extend(run.undecided(used).await?);
                        is_evidence
                    }
                    None => mention.is_raw() || registry::table(mention.name()).is_some(),
                };
                let quoted: Vec<_> =
                    mention.path.iter().map(|name| format!("\"{}\"", name.replace('"', "\"\""))).collect();
                let probe = syntax::parse(&format!("SELECT 1 FROM {} LIMIT 1", quoted.join(".")))?;
                if must_have_rows && run.collect(planner.plan(probe).await?, planner.query).await?.is_empty() {
                    let reason = say!(
                        "query.no_rows_to_judge",
                        rule = main.query.command_name(),
                        table = mention.path.join(".")
                    );
                    reasons.push(run.engine.options.lang.write(&reason));
                }
            }
            reasons.dedup();
            Ok(reasons)
        }
        .boxed()
    }
}
