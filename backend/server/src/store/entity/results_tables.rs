//! Runs, what they measured, and what is published.

entity!(runs, "runs", {
    #[sea_orm(primary_key)]
    id: i64,
    number: i64,
    attempt: i32,
    kind: String,
    name: String,
    family_id: Option<i64>,
    revision_id: Option<i64>,
    url: Option<String>,
    conclusion: Option<String>,
    created_at: DateTimeUtc,
    published_at: Option<DateTimeUtc>,
});

entity!(configs, "configs", {
    #[sea_orm(primary_key)]
    id: i64,
    fingerprint: String,
    model: String,
    body: String,
});

entity!(scopes, "scopes", {
    #[sea_orm(primary_key)]
    id: i64,
    fingerprint: String,
    model: String,
});

entity!(points, "points", {
    #[sea_orm(primary_key)]
    id: i64,
    run_id: i64,
    scope_id: i64,
    config_id: i64,
    isl: Option<i32>,
    osl: Option<i32>,
    offload: bool,
    conc: i32,
    twin: i32,
    metrics: String,
    basis: String,
    date: Date,
    image: Option<String>,
    recipe_fingerprint: Option<String>,
    dataset: Option<String>,
    generator: Option<String>,
});

entity!(evals, "evals", {
    #[sea_orm(primary_key)]
    id: i64,
    run_id: i64,
    config_id: i64,
    task: String,
    conc: Option<i32>,
    metrics: String,
    date: Date,
});

entity!(curves, "curves", {
    #[sea_orm(primary_key)]
    id: i64,
    scope_id: i64,
    run_id: i64,
    date: Date,
    started_at: DateTimeUtc,
});

entity!(carried_points, "carried_points", {
    #[sea_orm(primary_key, auto_increment = false)]
    curve_id: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    point_id: i64,
});

entity!(baselines, "baselines", {
    #[sea_orm(primary_key)]
    id: i64,
    family_id: i64,
    run_id: i64,
    image: String,
    published_at: DateTimeUtc,
});
