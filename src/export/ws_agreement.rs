//! Writes a booking in the XML of WS-Agreement (GFD.107). Each node gets a JSDL term and a guarantee of its time.

use super::escaped;
use crate::api::{Allocation, Booking};

pub fn ws_agreement(booking: &Booking) -> String {
    let Booking { id, state, cost, .. } = booking;
    let root = if booking.expires.is_some() { "AgreementOffer" } else { "Agreement" };
    let owner = escaped(&booking.owner);
    let goal = escaped(&booking.goal);
    let expiry = booking.expires.unwrap_or(booking.end);
    let terms: String =
        booking.allocations.iter().zip(1..).map(|(allocation, number)| terms(allocation, number)).collect();
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<wsag:{root} wsag:AgreementId="{id}"
    xmlns:wsag="http://schemas.ggf.org/graap/2007/03/ws-agreement"
    xmlns:jsdl="http://schemas.ggf.org/jsdl/2005/11/jsdl"
    xmlns:gm="urn:gridmatch:">
  <wsag:Name>{goal}</wsag:Name>
  <wsag:Context>
    <wsag:AgreementInitiator>{owner}</wsag:AgreementInitiator>
    <wsag:AgreementResponder>gridmatch</wsag:AgreementResponder>
    <wsag:ServiceProvider>AgreementResponder</wsag:ServiceProvider>
    <wsag:ExpirationTime>{expiry}</wsag:ExpirationTime>
    <gm:state>{state}</gm:state>
    <gm:cost>{cost}</gm:cost>
  </wsag:Context>
  <wsag:Terms>
    <wsag:All>{terms}
    </wsag:All>
  </wsag:Terms>
</wsag:{root}>
"#
    )
}

/// Writes the service description term and the guarantee term of one allocation.
fn terms(allocation: &Allocation, number: usize) -> String {
    let Allocation { cpus, memory, devices, exclusive, start, end, .. } = allocation;
    let line = |element: String| format!("\n              {element}");
    let host = Some(escaped(&allocation.node)).filter(|name| !name.is_empty());
    let host =
        host.map(|name| format!("<jsdl:CandidateHosts><jsdl:HostName>{name}</jsdl:HostName></jsdl:CandidateHosts>"));
    let named =
        [("site", allocation.site.as_slice()), ("step", allocation.step.as_slice()), ("device", &allocation.gpus)];
    let named = named
        .iter()
        .flat_map(|(tag, names)| names.iter().map(move |it| format!("<gm:{tag}>{}</gm:{tag}>", escaped(it))));
    let host = host.map(line).unwrap_or_default();
    let named: String = named.map(line).collect();
    format!(
        r#"
      <wsag:ServiceDescriptionTerm wsag:Name="resources-{number}" wsag:ServiceName="allocation-{number}">
        <jsdl:JobDefinition>
          <jsdl:JobDescription>
            <jsdl:Resources>{host}
              <jsdl:ExclusiveExecution>{exclusive}</jsdl:ExclusiveExecution>
              <jsdl:IndividualCPUCount><jsdl:Exact>{cpus}</jsdl:Exact></jsdl:IndividualCPUCount>
              <jsdl:IndividualPhysicalMemory><jsdl:Exact>{memory}</jsdl:Exact></jsdl:IndividualPhysicalMemory>
              <gm:devices>{devices}</gm:devices>{named}
            </jsdl:Resources>
          </jsdl:JobDescription>
        </jsdl:JobDefinition>
      </wsag:ServiceDescriptionTerm>
      <wsag:GuaranteeTerm wsag:Name="time-{number}" wsag:Obligated="ServiceProvider">
        <wsag:ServiceScope wsag:ServiceName="allocation-{number}"/>
        <wsag:ServiceLevelObjective>
          <wsag:CustomServiceLevel><gm:start>{start}</gm:start><gm:end>{end}</gm:end></wsag:CustomServiceLevel>
        </wsag:ServiceLevelObjective>
        <wsag:BusinessValueList/>
      </wsag:GuaranteeTerm>"#
    )
}
