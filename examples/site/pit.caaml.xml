<?xml version="1.0" encoding="UTF-8"?>
<!-- An invented pit. -->
<SnowProfile xmlns="http://caaml.org/Schemas/SnowProfileIACS/v6.0.3" xmlns:gml="http://www.opengis.net/gml" gml:id="example">
  <locRef gml:id="site-1">
    <name>Example</name>
    <validSlopeAngle><SlopeAnglePosition uom="deg"><position>6</position></SlopeAnglePosition></validSlopeAngle>
  </locRef>
  <snowProfileResultsOf>
    <SnowProfileMeasurements dir="top down">
      <stratProfile>
        <Layer>
          <depthTop uom="cm">0</depthTop>
          <thickness uom="cm">12</thickness>
          <grainFormPrimary>PP</grainFormPrimary>
          <hardness uom="">F</hardness>
        </Layer>
        <Layer>
          <depthTop uom="cm">12</depthTop>
          <thickness uom="cm">10</thickness>
          <grainFormPrimary>DF</grainFormPrimary>
          <hardness uom="">4F+</hardness>
        </Layer>
        <Layer>
          <depthTop uom="cm">22</depthTop>
          <thickness uom="cm">38</thickness>
          <grainFormPrimary>RG</grainFormPrimary>
          <hardness uom="">P</hardness>
        </Layer>
        <Layer>
          <depthTop uom="cm">60</depthTop>
          <thickness uom="cm">20</thickness>
          <grainFormPrimary>FC</grainFormPrimary>
          <hardness uom="">1F</hardness>
        </Layer>
      </stratProfile>
    </SnowProfileMeasurements>
  </snowProfileResultsOf>
</SnowProfile>
