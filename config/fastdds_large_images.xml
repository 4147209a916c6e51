<?xml version="1.0" encoding="UTF-8"?>
<!-- For a process that sends images. Fast DDS sends through 512 kB of shared memory by default,
     so a subscriber that is busy for a moment loses part of a large image. -->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_images</transport_id>
      <type>SHM</type>
      <segment_size>16777216</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_images</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
