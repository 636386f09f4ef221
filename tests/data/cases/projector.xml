<scene version='3.0.0'><integrator type='path'/>
<sensor type='perspective'><float name='fov' value='40'/><film type='hdrfilm'><integer name='width' value='16'/><integer name='height' value='12'/><rfilter type='box'/></film><transform name='to_world'><lookat origin='0.5 0.3 3' target='0 0 0' up='0 1 0'/></transform></sensor>
<emitter type='projector'><float name='fov' value='40'/><transform name='to_world'><lookat origin='0.2 0.1 2' target='0 0 0' up='0 1 0'/></transform><texture type='bitmap' name='irradiance'><string name='filename' value='slide.png'/></texture></emitter>
<shape type='rectangle'/></scene>
