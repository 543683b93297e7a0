//! The requests that are built for each service. None leaves the process.

use async_trait::async_trait;
use object_store::client::{HttpClient, HttpError, HttpRequest, HttpResponse, HttpService};

use super::*;
use crate::store::Addressing;
use crate::store::network::wait;

/// Keeps each request, and refuses it with a page that repeats its headers, as S3 does.
#[derive(Debug, Clone, Default)]
struct Recorder(Arc<Mutex<Vec<HttpRequest>>>);

impl HttpConnector for Recorder {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait]
impl HttpService for Recorder {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let page =
            format!("<Error><Code>SignatureDoesNotMatch</Code><Request>{:?}</Request></Error>", request.headers());
        lock(&self.0).push(request);
        let mut response = HttpResponse::new(page.into());
        *response.status_mut() = 403.try_into().unwrap();
        Ok(response)
    }
}

const AWS_KEYS: &str = "AWS_ACCESS_KEY_ID=aws-id AWS_SECRET_ACCESS_KEY=hush";

/// The URL, the authorization and the error of a request for `location`.
fn request(location: &str, options: &StoreOptions, variables: &str) -> Result<(String, String, String)> {
    let variables = variables.split(' ').filter_map(|pair| pair.split_once('=')).map(|(a, b)| (a.into(), b.into()));
    let (url, recorder) = (Url::parse(location)?.unwrap(), Recorder::default());
    let settings = Settings::load(options, variables)?;
    let bucket = Bucket::with(&url, options, &settings, Box::new(recorder.clone()), &Meter::default())?;
    let error = wait(async move { bucket.find(&url.key).await }).unwrap_err();
    let [request] = &lock(&recorder.0)[..] else { panic!("not one request") };
    let authorization = request.headers().get("authorization").map_or("", |value| value.to_str().unwrap());
    Ok((request.uri().to_string(), authorization.to_owned(), format!("{error:#}")))
}

fn at(endpoint: &str) -> StoreOptions {
    StoreOptions { endpoint: Some(endpoint.into()), ..StoreOptions::default() }
}

#[test]
fn each_service_is_addressed_its_own_way() {
    let region = |name: &str| StoreOptions { region: Some(name.into()), ..StoreOptions::default() };
    let obs = "https://data.obs.cn-north-4.myhuaweicloud.com";
    let in_host = StoreOptions { addressing: Some(Addressing::Virtual), ..at("s3.lab.example") };
    for (scheme, options, base, signed_for) in [
        ("obs", region("cn-north-4"), obs, "cn-north-4"),
        ("obs", at("obs.cn-north-4.myhuaweicloud.com"), obs, "cn-north-4"),
        ("obs", at(obs), obs, "cn-north-4"),
        ("s3", at("https://obs.cn-north-4.myhuaweicloud.com/"), obs, "cn-north-4"),
        ("obs", at("https://store.lab.example:8443"), "https://data.store.lab.example:8443", "us-east-1"),
        ("obs", at("http://192.0.2.7:9000"), "http://192.0.2.7:9000/data", "us-east-1"),
        ("obs", at("http://[2001:db8::7]"), "http://[2001:db8::7]/data", "us-east-1"),
        ("obs", at("http://localhost:9000"), "http://localhost:9000/data", "us-east-1"),
        ("s3", region("eu-west-1"), "https://data.s3.eu-west-1.amazonaws.com", "eu-west-1"),
        ("s3", at("s3.lab.example"), "https://s3.lab.example/data", "us-east-1"),
        ("s3", in_host, "https://data.s3.lab.example", "us-east-1"),
    ] {
        let (url, authorization, _) = request(&format!("{scheme}://data/卡 0/a.csv"), &options, AWS_KEYS).unwrap();
        assert_eq!(url, format!("{base}/%E5%8D%A1%200/a.csv"));
        assert!(authorization.contains(&format!("/{signed_for}/s3/aws4_request")), "{options:?}: {authorization}");
    }
}

#[test]
fn keys_are_found_in_order() {
    let home = tempfile::tempdir().unwrap();
    std::fs::create_dir(home.path().join(".aws")).unwrap();
    let credentials = "[default]\naws_access_key_id = default-id\naws_secret_access_key = hush\n\
                       [lab]\r\naws_access_key_id=lab-id\r\naws_secret_access_key=hush\r\n";
    std::fs::write(home.path().join(".aws/credentials"), credentials).unwrap();
    let config =
        "[profile lab]\nregion = r1\ns3 =\n  addressing_style = virtual\nendpoint_url = https://s3.lab.example\n";
    std::fs::write(home.path().join(".aws/config"), config).unwrap();
    let home = format!("HOME={}", home.path().display());
    let both = format!("{home} {AWS_KEYS} OBS_ACCESS_KEY_ID=obs-id OBS_SECRET_ACCESS_KEY=hush OBS_ENDPOINT=192.0.2.7");
    let (plain, lab) =
        (StoreOptions::default(), StoreOptions { aws_profile: Some("lab".into()), ..StoreOptions::default() });
    for (location, options, variables, key) in [
        ("s3://data/a", &plain, &both, "aws-id"),
        ("obs://data/a", &plain, &both, "obs-id"),
        ("s3://data/a", &plain, &home, "default-id"),
        ("s3://data/a", &plain, &format!("{home} AWS_PROFILE=lab"), "lab-id"),
        ("s3://data/a", &lab, &both, "lab-id"),
    ] {
        let (url, authorization, _) = request(location, options, variables).unwrap();
        assert!(authorization.contains(&format!("Credential={key}/")), "{authorization}");
        assert_eq!(url == "https://data.s3.lab.example/a", key == "lab-id", "{url}");
    }
}

#[test]
fn without_keys_no_client_is_built() {
    let error = |variables| request("s3://data/a", &at("192.0.2.7"), variables).unwrap_err().to_string();
    assert!(error("").contains("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"));
    assert_eq!(error("AWS_ACCESS_KEY_ID=id"), "AWS_ACCESS_KEY_ID is set, but AWS_SECRET_ACCESS_KEY is not");
    let anonymous = StoreOptions { anonymous: true, ..at("192.0.2.7") };
    assert_eq!(request("s3://data/a", &anonymous, AWS_KEYS).unwrap().1, "");
}

#[test]
fn errors_hold_no_secret() {
    let (_, _, error) =
        request("s3://data/a", &at("192.0.2.7"), &format!("{AWS_KEYS} AWS_SESSION_TOKEN=hush")).unwrap();
    assert!(error.contains("403 Forbidden: SignatureDoesNotMatch"), "{error}");
    assert!(!error.contains("hush") && !error.contains("aws-id"), "{error}");
    let error = request("s3://data/a", &at("https://id:hush@192.0.2.7"), AWS_KEYS).unwrap_err();
    assert!(!format!("{error:#}").contains("hush"));
}
