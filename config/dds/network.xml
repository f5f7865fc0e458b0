<?xml version="1.0" encoding="UTF-8"?>
<!-- Large images in shared memory, and UDP as usual. On Jazzy, use the installed network-jazzy.xml. -->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>frames</transport_id>
      <type>SHM</type>
      <maxMessageSize>16777216</maxMessageSize>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="gangue" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>frames</transport_id>
        <transport_id>udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
  <!-- By default a lost packet is sent again only after 3 s, and it may be a cancel. -->
  <data_writer profile_name="gangue" is_default_profile="true">
    <times><heartbeat_period><sec>0</sec><nanosec>20000000</nanosec></heartbeat_period></times>
  </data_writer>
</profiles>
