//! Checks a price rule, and turns it into the model. Each error starts with a field of the rule.

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::crd::{ConfigMapSpec, PriceSpec, RatesSpec, SeriesSpec, WindowSpec};
use super::validate::{MAX_FACTOR, each, share, up_to};
use crate::model::{
    ConfigMapName, Feed, Measure, Origin, PriceRule, PriceTerms, Sticker, Tariff, UnitPrices,
    Window, parse_time_zone,
};

const MAX_PRICE: f64 = PriceTerms::MAX_HOURLY;

pub fn price_rule(spec: PriceSpec) -> Result<PriceRule> {
    let windows = spec.tariff.map(|windows| each("tariff", windows, window)).transpose()?;
    let zone = spec.time_zone.as_deref().map(parse_time_zone);
    let feed = |field, measure, spec: Option<_>| {
        spec.map(|it| feed(measure, it).map_err(|error| anyhow!("{field}.{error:#}"))).transpose()
    };
    Ok(PriceRule {
        labels: spec.labels.into_iter().flatten().collect(),
        sticker: sticker(["hourly", "rates"], spec.hourly, spec.rates)?,
        spot_sticker: sticker(["spotHourly", "spotRates"], spec.spot_hourly, spec.spot_rates)?,
        discount: spec
            .discount
            .map(|text| share(100.0, &text.0))
            .transpose()
            .context("discount")?,
        billing: spec.billing,
        time_zone: zone.transpose().context("timeZone")?,
        tariff: windows.as_deref().map(Tariff::new).transpose().context("tariff")?,
        watts: spec.watts.map(|watts| up_to(MAX_FACTOR, watts)).transpose().context("watts")?,
        electricity: feed("electricity", Measure::Electricity, spec.electricity)?,
        carbon: feed("carbon", Measure::Carbon, spec.carbon)?,
    })
}

fn sticker(
    [whole, by_unit]: [&'static str; 2],
    hourly: Option<f64>,
    rates: Option<RatesSpec>,
) -> Result<Option<Sticker>> {
    let rate = |name, rate: Option<f64>| {
        up_to(MAX_PRICE, rate.unwrap_or(0.0)).with_context(|| format!("{by_unit}.{name}"))
    };
    Ok(match (hourly, rates) {
        (Some(_), Some(_)) => bail!("{by_unit}: set {whole} or {by_unit}, not both"),
        (Some(hourly), None) => Some(Sticker::Hourly(up_to(MAX_PRICE, hourly).context(whole)?)),
        (None, Some(RatesSpec { cpu, memory, gpu })) => Some(Sticker::PerUnit(UnitPrices {
            cpu: rate("cpu", cpu)?,
            memory: rate("memory", memory)?,
            gpu: rate("gpu", gpu)?,
        })),
        (None, None) => None,
    })
}

fn window(spec: WindowSpec) -> Result<Window> {
    Ok(Window {
        from: spec.from.parse().context("from")?,
        to: spec.to.parse().context("to")?,
        factor: up_to(MAX_FACTOR, spec.factor).context("factor")? as f32,
    })
}

fn feed(measure: Measure, spec: SeriesSpec) -> Result<Box<Feed>> {
    let origin = match (spec.config_map, spec.file, spec.value) {
        (Some(ConfigMapSpec { namespace, name, key }), None, None) => {
            let name = ConfigMapName {
                namespace: object_name(&namespace).context("configMap.namespace")?.into(),
                name: object_name(&name).context("configMap.name")?.into(),
            };
            Origin::ConfigMap(name, key.map(Into::into))
        }
        (None, Some(file), None) => Origin::File(file.into()),
        (None, None, Some(value)) => {
            let size = if measure == Measure::Electricity { value.abs() } else { value };
            Origin::Constant(up_to(MAX_PRICE, size).map(|_| value).context("value")?)
        }
        _ => bail!("configMap: set one of configMap, file and value"),
    };
    let scale = up_to(MAX_FACTOR, spec.scale.unwrap_or(1.0)).context("scale")?;
    Ok(Box::new(Feed { measure, origin, column: spec.column.map(Into::into), scale, series: None }))
}

/// It goes into a URL and a field selector.
fn object_name(name: &str) -> Result<&str> {
    ensure!(
        crate::model::is_subdomain(name),
        "{name:?} is not a name of small letters, digits, '-' and '.'"
    );
    Ok(name)
}
