<scene version='3.0.0'><integrator type='path'/>
<sensor type='perspective'><float name='fov' value='40'/><float name='principal_point_offset_x' value='.2'/><float name='principal_point_offset_y' value='-.1'/><film type='hdrfilm'><integer name='width' value='16'/><integer name='height' value='12'/><integer name='crop_width' value='8'/><integer name='crop_height' value='8'/><integer name='crop_offset_x' value='3'/><rfilter type='box'/></film><transform name='to_world'><lookat origin='0.5 0.3 3' target='0 0 0' up='0 1 0'/></transform></sensor>
<shape type='rectangle'><bsdf type='diffuse'><texture type='bitmap' name='reflectance'><string name='filename' value='slide.png'/></texture></bsdf></shape>
<emitter type='constant'/></scene>
