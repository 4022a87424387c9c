<?xml version="1.0"?>
<opencv_storage>
<cascade type_id="opencv-cascade-classifier">
  <stageType>BOOST</stageType>
  <featureType>HAAR</featureType>
  <height>10</height>
  <width>12</width>
  <stageParams><maxWeakCount>2</maxWeakCount></stageParams>
  <featureParams><maxCatCount>0</maxCatCount></featureParams>
  <stageNum>2</stageNum>
  <stages>
    <_>
      <maxWeakCount>1</maxWeakCount>
      <stageThreshold>2.50000000e-01</stageThreshold>
      <weakClassifiers>
        <_>
          <internalNodes>0 -1 0 9.99999978e-03</internalNodes>
          <leafValues>-1.00000000e+00 1.00000000e+00</leafValues></_>
      </weakClassifiers>
    </_>
    <_>
      <maxWeakCount>2</maxWeakCount>
      <stageThreshold>-1.00000001e-01</stageThreshold>
      <weakClassifiers>
        <_>
          <internalNodes>0 1 1 -3.00000003e-03
            -1 -2 2 9.99999975e-05</internalNodes>
          <leafValues>-6.99999988e-01 3.00000012e-01
            8.99999976e-01</leafValues></_>
        <_>
          <internalNodes>0 -1 2 1.99999996e-02</internalNodes>
          <leafValues>1.00000001e-01 -5.00000000e-01</leafValues></_>
      </weakClassifiers>
    </_>
  </stages>
  <features>
    <_><rects><_>0 0 12 10 -1.00000000e+00</_><_>6 0 6 10 2.00000000e+00</_></rects><tilted>0</tilted></_>
    <_><rects><_>2 2 8 6 -1.00000000e+00</_><_>2 2 4 3 2.00000000e+00</_><_>6 5 4 3 2.00000000e+00</_></rects><tilted>0</tilted></_>
    <_><rects><_>5 1 4 4 -1.00000000e+00</_><_>5 1 2 4 2.00000000e+00</_></rects><tilted>1</tilted></_>
  </features>
</cascade>
</opencv_storage>
